// Finds blocks that no encoder should have written. It reads scales and codes where they lie, and decodes nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "formats/tensor_type.h"

namespace quantlane {

// A block is counted under the first that applies.
enum class Flaw : std::uint8_t {
    not_finite,    // A scale, the largest weight of an f32 scale or, in a type without blocks, the value.
    illegal_code,  // Trit code 3, a TQ1_0 byte that no five trits give, or an FP4 scale byte out of range.
    unsafe_code,   // Q8_0's -128, which some runtimes misread.
    none,
};

struct FlawCount {
    std::uint64_t blocks = 0;
    std::uint64_t first_block = 0;

    // `later` follows these blocks in the tensor.
    void add(const FlawCount& later) {
        first_block = blocks == 0 ? later.first_block : first_block;
        blocks += later.blocks;
    }
};

using FlawCounts = std::array<FlawCount, static_cast<std::size_t>(Flaw::none)>;

// Adds the flaws of `blocks`, the first of which is number `first_block` in its tensor.
void count_flaws(const TensorType& type, std::span<const std::byte> blocks, std::uint64_t first_block,
                 FlawCounts& counts);

}  // namespace quantlane
