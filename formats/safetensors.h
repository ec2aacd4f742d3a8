// The safetensors container: an 8-byte length, that many bytes of JSON, then the tensors' data.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/io/input_file.h"

namespace quantlane {

struct SafetensorsEntry {
    std::string name;
    std::string dtype;
    std::vector<std::uint64_t> shape;  // The row length last.
    std::uint64_t offset = 0;          // From the start of the file.
    std::uint64_t bytes = 0;
};

// In the result, names are distinct, every dtype is known, every size agrees with its shape, and the tensors cover
// the data exactly, in order. Anything else is an Error.
std::vector<SafetensorsEntry> read_safetensors(const InputFile& file);

}  // namespace quantlane
