#pragma once

#include <bit>
#include <cstdint>

namespace quantlane {

// a * b + c, rounded once. The product is exact as a double. An inexact sum goes to its odd neighbour, so that it
// cannot pass for a tie when it is narrowed.
inline float software_fma(float a, float b, float c) {
    const double product = static_cast<double>(a) * b;
    const double sum = product + c;
    const double from_c = sum - product;
    const double lost = (product - (sum - from_c)) + (c - from_c);  // NaN if the sum is not finite.
    auto bits = std::bit_cast<std::uint64_t>(sum);
    if (bits % 2 == 0 && (lost < 0 || lost > 0)) {
        bits = (lost < 0) == (sum < 0) ? bits + 1 : bits - 1;
    }
    return static_cast<float>(std::bit_cast<double>(bits));
}

}  // namespace quantlane
