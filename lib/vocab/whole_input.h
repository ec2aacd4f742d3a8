#pragma once

#include <filesystem>
#include <string>

namespace quantlane::vocab {

// A file, a pipe, or standard input for "-". More than an Encoder takes is an Error.
std::string read_whole_input(const std::filesystem::path& path);

}  // namespace quantlane::vocab
