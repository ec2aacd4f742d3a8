// FP8 weights: a byte each, times a scale that another tensor holds.
#pragma once

#include <cstdint>
#include <span>

#include "formats/json.h"
#include "lib/import/stored_tensor.h"

namespace quantlane::checkpoint {

// The weights that share a scale, where that is neither a whole tensor nor a row. Blocks at the edges may be partial.
struct ScaleBlock {
    std::uint64_t rows = 128;
    std::uint64_t columns = 128;

    bool operator==(const ScaleBlock&) const = default;
};

// From config.json's quantization_config, which may be absent. Refuses a method that does not store plain FP8.
ScaleBlock scale_block_of(const Json& quantization);

// Hands each FP8 tensor its scales, and removes those from `tensors`, along with the scales of activations. The shape
// of the scales tells whether there is one for the tensor, for each row or for each block. Some tensors have none.
void attach_scales(StoredTensors& tensors, ScaleBlock block = {});

// E4M3 or E5M2.
bool is_fp8(const StoredTensor& tensor);

// Fills `floats` with the scaled weights from number `first` on.
void read_fp8(const StoredTensor& tensor, std::uint64_t first, std::span<std::byte> floats);

}  // namespace quantlane::checkpoint
