#pragma once

#include <cstdint>
#include <string_view>

namespace quantlane {

enum class TypeKind : std::uint8_t {
    floating,
    integer,
    blocks,
    ternary_planes,  // TQ{K}P. Stock runtimes lack these, and some of their ids are also upstream's.
};

// How a tensor's weights are stored. The instances are in formats/registry.h.
struct TensorType {
    std::string_view name;
    std::uint32_t id;
    int block_weights;
    int block_bytes;
    TypeKind kind = TypeKind::blocks;
    int planes = 0;  // The K of TQ{K}P, and 0 for every other type.

    [[nodiscard]] constexpr bool is_quantized() const { return block_weights > 1; }
    [[nodiscard]] constexpr bool fits(std::uint64_t row_length) const { return row_length % block_weights == 0; }
    [[nodiscard]] constexpr std::uint64_t bytes_for(std::uint64_t weights) const {
        return weights / block_weights * block_bytes;
    }
    [[nodiscard]] constexpr double bits_per_weight() const { return 8.0 * block_bytes / block_weights; }

    friend constexpr bool operator==(const TensorType& a, const TensorType& b) {
        return a.id == b.id && a.name == b.name;
    }
};

}  // namespace quantlane
