// Stored patterns of plane scales, where the ternary search starts. generate.cpp makes them.
#pragma once

#include <span>
#include <vector>

namespace quantlane::patterns {

inline constexpr int most_planes = 4;
inline constexpr int count = 64;  // For each number of planes.
inline constexpr float stored_unit = 0x1p-14F;

constexpr int sum_count(int planes) {
    return planes == 0 ? 1 : 3 * sum_count(planes - 1);
}

// Bin b stands for weights near b / (bins - 1) of the block's peak. More planes have finer levels.
constexpr int bin_count(int planes) {
    return planes == 1 ? 64 : 32 << planes;
}

struct Table {
    const float* scales;  // [pattern][plane], as shares of the peak.
    const float* errors;  // [bin][pattern]: the squared distance to the nearest sum.
};

const Table& table(int planes);

// One pattern's squared distance from each bin.
std::vector<float> bin_errors(std::span<const float> scales);

}  // namespace quantlane::patterns
