// The search for blocks with no offset.
//
// 1. For each group, try several steps. Each gives codes, and least squares then gives their best step and its error.
// 2. The largest step sets the block's scale. Each group tries the integer scales near its own step.
// 3. Round to the final codes, and fit the block's scale to them.
#pragma once

#include "quantizers/search/levels.h"
#include "quantizers/search/scale_fit.h"

namespace quantlane::QUANTLANE_BACKEND {

struct SymmetricLimits {
    int trials;               // With none, the peak goes exactly to the longest level.
    int mirrored_trials = 0;  // These send the peak to the shorter side.
    int integer_scales = 1;
};

struct SymmetricSearch {
    Range reach;  // Where trials send a group's peak, as a share of the last level on its side.
    ByEffort<SymmetricLimits> with_imatrix;
    ByEffort<SymmetricLimits> without_imatrix = with_imatrix;
};

template <class Format>
inline constexpr std::nullptr_t symmetric_search{};

// clang-format off
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q1_0>{{1, 1}, {{1}, {1}, {1}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q2_0>{{0.7F, 2.1F}, {{3, 1}, {7, 5}, {16, 16}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q4_0>{{0.85F, 1.27F}, {{3}, {5, 4}, {20, 20}}, {{0}, {3}, {20, 20}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q5_0>{{0.84F, 1.11F}, {{3}, {7, 4}, {20, 20}}, {{0}, {3}, {20, 20}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q8_0>{{0.9F, 1.005F}, {{0}, {0}, {16}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q3_K>{{0.75F, 1.49F}, {{3}, {5, 2}, {16, 16, 3}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q6_K>{{0.77F, 1.035F}, {{4}, {9}, {32, 4, 3}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::IQ4_NL>{{0.8F, 1.2F}, {{3, 2}, {4, 5}, {20, 20}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::IQ4_XS>{{0.8F, 1.2F}, {{3, 2}, {4, 5}, {20, 20, 3}}};
// clang-format on

template <class Levels, int size>
QUANTLANE_FUNCTION Floats find_step(const Floats* weights, const Floats* importance, Range reach,
                                    SymmetricLimits limits) {
    constexpr bool low_is_longer = -Levels::lowest > Levels::highest;
    constexpr float longer = low_is_longer ? Levels::lowest : Levels::highest;
    constexpr float shorter = low_is_longer ? Levels::highest : Levels::lowest;
    const Floats peak = peak_of<size>(weights);
    if (limits.trials == 0) {
        return (longer == -shorter ? abs(peak) : peak) * (1 / longer);
    }
    const Floats per_peak = ratio(1.0F, peak);
    Best<1> best;
    for (int trial = 0; trial < limits.trials + limits.mirrored_trials; ++trial) {
        const float target = trial < limits.trials ? longer * reach.at(trial, limits.trials)
                                                   : shorter * reach.at(trial - limits.trials, limits.mirrored_trials);
        try_step<Levels, size>(weights, importance, per_peak * target, best);
    }
    // Levels that mirror each other need no negative scale, and runtimes never meet one there.
    return longer == -shorter ? abs(best.values[0]) : best.values[0];
}

template <class Format>
QUANTLANE_INLINE Floats choose_group_scale(const Floats* weights, const Floats* importance, Floats step, Floats scale,
                                           int candidates) {
    const Floats ideal = ratio(step, scale);
    if (candidates == 1) {
        return nearby_value<Format::group_scales>(ideal, 0);
    }
    Best<1> best;
    for (int rank = 0; rank < candidates; ++rank) {
        const Floats integer = nearby_value<Format::group_scales>(ideal, rank);
        best.offer(rounding_error<LevelsOf<Format>, Format::group>(weights, importance, scale * integer, 0.0F),
                   {integer});
    }
    return best.values[0];
}

template <class Format>
requires std::same_as<decltype(symmetric_search<Format>), const SymmetricSearch> QUANTLANE_FUNCTION void encode_block(
    const Block& block, Ints* __restrict words) {
    using Levels = LevelsOf<Format>;
    constexpr int size = Format::group;
    constexpr int groups = Format::type.block_weights / size;
    constexpr SymmetricSearch search = symmetric_search<Format>;
    const SymmetricLimits limits = (block.has_imatrix ? search.with_imatrix : search.without_imatrix).at(block.effort);

    Floats steps[groups];
    QUANTLANE_KEEP_LOOP
    for (int g = 0; g < groups; ++g) {
        steps[g] = find_step<Levels, size>(block.weights + g * size, block.importance + g * size, search.reach, limits);
    }

    Floats scale = steps[0];
    if constexpr (blocks::HasGroupScales<Format>) {
        scale = peak_of<groups>(steps) * (1.0F / lowest_value<Format::group_scales>);
    }
    scale = rounded_to_half(scale);

    ScaleFit<1> fit(&scale);
    QUANTLANE_KEEP_LOOP
    for (int g = 0; g < groups; ++g) {
        Floats integer = 1.0F;
        if constexpr (blocks::HasGroupScales<Format>) {
            integer = choose_group_scale<Format>(block.weights + g * size, block.importance + g * size, steps[g], scale,
                                                 limits.integer_scales);
            write_field<Format::group_scales>(words, g, to_int(integer));
        }
        const Floats per_step = ratio(1.0F, scale * integer);
        QUANTLANE_UNROLL
        for (int j = 0; j < size; ++j) {
            const int i = g * size + j;
            const Rounded rounded = Levels::nearest(block.weights[i] * per_step);
            write_field<Format::codes>(words, i, rounded.code);
            fit.add(block.weights[i], block.importance[i], {rounded.level * integer});
        }
    }
    fit.finish(&scale, norm_for(highest_value<Format::codes> - lowest_value<Format::codes> + 1));
    write_field<Format::scale>(words, 0, to_half(scale));
}

}  // namespace quantlane::QUANTLANE_BACKEND
