// Text as editors, shells and people save it: in any encoding.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace quantlane {

std::string_view without_byte_order_mark(std::string_view text);

// Without a byte-order mark. Windows PowerShell writes UTF-16, with its mark. `path` is for an Error.
std::string as_utf8(std::string_view bytes, const std::filesystem::path& path);

// CR where it ends lines alone, as some Mac programs have it. Otherwise LF.
inline char line_end_of(std::string_view text) {
    return text.find('\n') == std::string_view::npos ? '\r' : '\n';
}

}  // namespace quantlane
