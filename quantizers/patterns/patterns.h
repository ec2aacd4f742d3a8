// Stored patterns of plane scales, where the ternary search starts. generate.cpp makes them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace quantlane::patterns {

inline constexpr int most_planes = 4;
inline constexpr int count = 64;  // In each table.
inline constexpr int table_count = 2 * most_planes;
inline constexpr float stored_unit = 0x1p-14F;

constexpr int sum_count(int planes) {
    return planes == 0 ? 1 : 3 * sum_count(planes - 1);
}

// Bin b stands for weights near b / (bins - 1) of the block's peak. More planes have finer levels.
constexpr int bin_count(int planes) {
    return planes == 1 ? 64 : 32 << planes;
}

// Plain data, so that it can be copied to a GPU.
struct alignas(64) Table {
    float scales[count * most_planes];            // Pattern after pattern, as shares of the peak.
    float errors[bin_count(most_planes)][count];  // Each bin's squared distance from each pattern's nearest sum.
};

// Smaller groups have a lower peak and a more ragged shape, so they have patterns of their own.
constexpr int table_for(int planes, int group) {
    return 2 * (planes - 1) + (group < 256 ? 1 : 0);
}

std::span<const Table> tables();

// By place in the registry. The tables take a moment to build, so a type whose search needs none gets none.
std::span<const Table> tables_for(std::size_t type);

// One pattern's squared distance from each bin.
std::vector<float> bin_errors(std::span<const float> scales);

}  // namespace quantlane::patterns
