// Lists such as rules and manifests, as editors and shells save them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace quantlane {

// Without a byte-order mark. Windows PowerShell writes UTF-16, with its mark. `path` is for an Error.
std::string as_utf8(std::string_view bytes, const std::filesystem::path& path);

}  // namespace quantlane
