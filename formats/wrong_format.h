#pragma once

#include <string_view>

#include "formats/io/input_file.h"

namespace quantlane {

// Throws an Error that says the file is not `expected` ("a GGUF file"), what it looks like, and what to do.
[[noreturn]] void fail_wrong_format(const InputFile& file, std::string_view expected);

inline constexpr std::size_t bytes_that_tell_format = 256;

// The same, given the file's first bytes.
[[noreturn]] void fail_wrong_format(std::string_view file, std::string_view start, std::string_view expected);

}  // namespace quantlane
