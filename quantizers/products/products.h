// Products of TQ{K}P rows with 8-bit activations, on the packed trits. Every back end gives the same bits.
#pragma once

#include <span>

#include "quantizers/codec.h"

namespace quantlane {

// Rows of `length` values each, as blocks with no gaps between them.
struct BlockRows {
    const TensorType* type = nullptr;
    std::span<const std::byte> bytes;
    std::size_t length = 0;

    [[nodiscard]] std::size_t row_bytes() const { return type->bytes_for(length); }
    [[nodiscard]] std::size_t count() const { return bytes.size() / row_bytes(); }
};

// TQ{K}P weights, with Q8_K or Q8_0 activations.
bool can_multiply(const TensorType& weights, const TensorType& activations);

// Throws std::invalid_argument unless the types can be multiplied and the sizes agree.
void check_product(const BlockRows& weights, const BlockRows& activations, std::size_t results);

// results[a * weights.count() + w] is the dot product of activation row a and weight row w. A result's bits do not
// depend on the other rows, so threads may take a range of rows each.
void multiply(const BlockRows& weights, const BlockRows& activations, std::span<float> results, Backend backend);

}  // namespace quantlane
