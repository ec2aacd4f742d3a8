// Sums how far one run of floats is from another. A chain is every 16th value, however many lanes there are.
#pragma once

#include "quantizers/lanes/floats.h"

namespace quantlane::QUANTLANE_BACKEND {

QUANTLANE_INLINE Floats floats_at(const float* values) {
    return load_floats(FloatType::f32, reinterpret_cast<const std::byte*>(values));
}

template <bool weighted>
Distance sum_chains(std::span<const float> a, std::span<const float> b, std::span<const float> importance) {
    constexpr std::size_t vectors = distance_chains / lane_count;
    Floats errors[vectors];
    Floats squares[vectors];
    Floats largest[vectors];
    for (std::size_t k = 0; k < vectors; ++k) {
        errors[k] = squares[k] = largest[k] = 0.0F;
    }
    for (std::size_t first = 0; first < a.size(); first += distance_chains) {
        QUANTLANE_UNROLL
        for (std::size_t k = 0; k < vectors; ++k) {
            const std::size_t i = first + k * lane_count;
            const Floats source = floats_at(&a[i]);
            const Floats miss = abs(floats_at(&b[i]) - source);
            const Floats weight = weighted ? floats_at(&importance[i]) : Floats(1.0F);
            errors[k] = errors[k] + weight * miss * miss;  // Not fused, which is slow where the CPU cannot.
            squares[k] = squares[k] + weight * source * source;
            largest[k] = max(largest[k], miss);
        }
    }
    float chains[3][distance_chains];
    for (std::size_t k = 0; k < vectors; ++k) {
        store_floats(FloatType::f32, errors[k], reinterpret_cast<std::byte*>(&chains[0][k * lane_count]));
        store_floats(FloatType::f32, squares[k], reinterpret_cast<std::byte*>(&chains[1][k * lane_count]));
        store_floats(FloatType::f32, largest[k], reinterpret_cast<std::byte*>(&chains[2][k * lane_count]));
    }
    Distance total;
    for (std::size_t chain = 0; chain < distance_chains; ++chain) {
        total.squared_error += chains[0][chain];
        total.squared_source += chains[1][chain];
        total.largest_miss = std::max<double>(total.largest_miss, chains[2][chain]);
    }
    return total;
}

inline Distance distance_between(std::span<const float> a, std::span<const float> b,
                                 std::span<const float> importance) {
    return importance.empty() ? sum_chains<false>(a, b, importance) : sum_chains<true>(a, b, importance);
}

}  // namespace quantlane::QUANTLANE_BACKEND
