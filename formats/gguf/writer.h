#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/gguf/tensor_info.h"

namespace quantlane {

// A file is `header`, then each tensor's data at its offset, with zeros in the gaps and up to `file_bytes`.
struct GgufLayout {
    std::vector<std::byte> header;  // Version 3, padded up to the first tensor.
    std::uint64_t file_bytes = 0;
};

// Sets each tensor's offset, in the order given and at the alignment that `metadata` states.
// A header past the reader's limits is an Error.
GgufLayout lay_out_gguf(const Metadata& metadata, std::span<TensorInfo> tensors);

}  // namespace quantlane
