// Each is well above anything real, and a header within all of them is read in under 256 MiB. See docs/limits.md.
#pragma once

#include <cstdint>
#include <span>

namespace quantlane::gguf {

inline constexpr std::uint64_t max_header_bytes = std::uint64_t{64} << 20;
inline constexpr std::uint64_t max_keys = 1 << 14;  // Keys are found by linear search.
inline constexpr std::uint64_t max_tensors = 1 << 17;
inline constexpr std::uint64_t max_name_bytes = 65535;
inline constexpr std::uint64_t max_bytes_of_tensor_names = 16 << 20;  // Programs hold several copies of each.
inline constexpr std::uint64_t max_dimensions = 8;
inline constexpr std::uint64_t max_nesting = 16;
inline constexpr std::uint32_t max_alignment = 16 << 20;
inline constexpr std::uint64_t max_offset = std::uint64_t{1} << 62;

// At most 2^56 weights. With max_offset, no tensor's end overflows.
constexpr bool is_within_weight_limit(std::span<const std::uint64_t> shape) {
    std::uint64_t room = std::uint64_t{1} << 56;
    for (const std::uint64_t extent : shape) {
        room /= extent == 0 ? 1 : extent;  // A zero must not hide the overflow of a partial product.
    }
    return room != 0;
}

}  // namespace quantlane::gguf
