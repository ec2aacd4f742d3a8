#pragma once

#include <filesystem>
#include <string_view>

namespace quantlane {

// The input's name with the preset in place of F16, BF16 or F32, or else added. A file's output lies beside it.
// A checkpoint's lies in the current folder, since checkpoints often sit in a cache that another program manages.
std::filesystem::path default_output(const std::filesystem::path& input, std::string_view preset);

}  // namespace quantlane
