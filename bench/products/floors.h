// What products are measured against, compiled for this very CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace quantlane {

// Reads `streams` equal parts side by side, and does next to nothing with them. `prefetch` is a distance, or 0.
std::uint64_t read_through(std::span<const std::byte> bytes, std::size_t streams, std::size_t prefetch);

// Row-major weights times the vector, by Eigen.
void multiply_floats(std::span<const float> weights, std::span<const float> vector, std::span<float> results);

}  // namespace quantlane
