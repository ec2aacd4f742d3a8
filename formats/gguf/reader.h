#pragma once

#include <cstdint>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/gguf/tensor_info.h"
#include "formats/io/input_file.h"

namespace quantlane {

// Everything in a GGUF file but the tensor data.
struct GgufHeader {
    std::uint32_t version = 0;
    Metadata metadata;
    std::vector<TensorInfo> tensors;
};

// Reads versions 1 to 3. In the result, keys and names are distinct, every type is known and fits its rows, no size
// overflows, and every tensor lies within the file and overlaps no other. Anything else is an Error.
GgufHeader read_gguf(const InputFile& file);

bool has_gguf_magic(const InputFile& file);

}  // namespace quantlane
