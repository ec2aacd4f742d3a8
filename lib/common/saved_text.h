// Text as editors, shells and people save it: in any encoding or letter case.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace quantlane {

std::string lower_case(std::string_view text);

std::string_view without_byte_order_mark(std::string_view text);

// Without a byte-order mark. Windows PowerShell writes UTF-16, with its mark. `path` is for an Error.
std::string as_utf8(std::string_view bytes, const std::filesystem::path& path);

}  // namespace quantlane
