#pragma once

#include <filesystem>
#include <string>

namespace quantlane {

// Of a whole file, as sha256sum prints it.
std::string sha256_of(const std::filesystem::path& path);

}  // namespace quantlane
