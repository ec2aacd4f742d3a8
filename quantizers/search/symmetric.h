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
    int trials;           // With none, the peak goes exactly to the longest level.
    int mirrored_trials;  // These send the peak to the shorter side.
    int integer_scales;
};

struct SymmetricSearch {
    Range reach;  // Where trials send a group's peak, as a share of the last level on its side.
    ByEffort<SymmetricLimits> with_imatrix;
    ByEffort<SymmetricLimits> without_imatrix = with_imatrix;
};

template <class Format>
inline constexpr std::nullptr_t symmetric_search{};

// clang-format off
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q1_0>{{1, 1}, {{1, 0, 0}, {1, 0, 0}, {1, 0, 0}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q2_0>{{0.7F, 2.1F}, {{3, 1, 0}, {7, 5, 0}, {16, 16, 0}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q4_0>{{0.85F, 1.15F}, {{3, 0, 0}, {8, 4, 0}, {20, 20, 0}}, {{0, 0, 0}, {2, 0, 0}, {12, 8, 0}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q5_0>{{0.85F, 1.08F}, {{3, 0, 0}, {8, 4, 0}, {20, 20, 0}}, {{0, 0, 0}, {2, 0, 0}, {12, 8, 0}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q8_0>{{0.9F, 1.005F}, {{0, 0, 0}, {0, 0, 0}, {16, 0, 0}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q3_K>{{0.75F, 1.25F}, {{3, 0, 1}, {6, 3, 2}, {16, 16, 4}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::Q6_K>{{0.8F, 1.02F}, {{4, 0, 1}, {10, 0, 2}, {32, 4, 4}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::IQ4_NL>{{0.8F, 1.15F}, {{3, 2, 0}, {6, 6, 0}, {20, 20, 0}}};
template <> inline constexpr SymmetricSearch symmetric_search<blocks::IQ4_XS>{{0.8F, 1.15F}, {{3, 2, 1}, {6, 6, 2}, {20, 20, 4}}};
// clang-format on

template <class Levels, int size>
QUANTLANE_INLINE void try_step(const Floats* weights, const Floats* emphasis, Floats per_step, Best<1>& best) {
    Correlation sums[2] = {{0.0F, 0.0F}, {0.0F, 0.0F}};
    QUANTLANE_UNROLL_SOME
    for (int i = 0; i < size; ++i) {
        sums[i % 2].add(weights[i], emphasis[i], Levels::nearest(weights[i] * per_step).level);
    }
    const Correlation total{sums[0].xq + sums[1].xq, sums[0].qq + sums[1].qq};
    const Floats step = total.best_step();
    best.offer(-(step * total.xq), {step});
}

template <class Levels, int size>
Floats find_step(const Floats* weights, const Floats* emphasis, Range reach, SymmetricLimits limits) {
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
        try_step<Levels, size>(weights, emphasis, per_peak * target, best);
    }
    // Levels that mirror each other need no negative scale, and runtimes never meet one there.
    return longer == -shorter ? abs(best.values[0]) : best.values[0];
}

template <class Format>
QUANTLANE_INLINE Floats choose_group_scale(const Floats* weights, const Floats* emphasis, Floats step, Floats scale,
                                           int candidates) {
    const Floats ideal = ratio(step, scale);
    if (candidates == 1) {
        return nearby_value<Format::group_scales>(ideal, 0);
    }
    Best<1> best;
    for (int rank = 0; rank < candidates; ++rank) {
        const Floats integer = nearby_value<Format::group_scales>(ideal, rank);
        best.offer(rounding_error<LevelsOf<Format>, Format::group>(weights, emphasis, scale * integer, 0.0F), {integer});
    }
    return best.values[0];
}

template <class Format>
requires std::same_as<decltype(symmetric_search<Format>), const SymmetricSearch>
void encode_block(const Block& block, Ints* words) {
    using Levels = LevelsOf<Format>;
    constexpr int size = Format::group;
    constexpr int groups = Format::type.block_weights / size;
    SymmetricSearch search = symmetric_search<Format>;
    SymmetricLimits limits = (block.has_imatrix ? search.with_imatrix : search.without_imatrix).at(block.effort);

    Floats emphasis[groups * size];
    if (limits.trials > 0) {
        weigh_errors<groups * size>(block, emphasis);
    }
    Floats steps[groups];
    for (int g = 0; g < groups; ++g) {
        steps[g] = find_step<Levels, size>(block.weights + g * size, emphasis + g * size, search.reach, limits);
    }

    Floats scale = steps[0];
    if constexpr (blocks::HasGroupScales<Format>) {
        scale = peak_of<groups>(steps) * (1.0F / lowest_value<Format::group_scales>);
    }
    scale = rounded_to_half(scale);

    ScaleFit<1> fit(&scale);
    for (int g = 0; g < groups; ++g) {
        Floats integer = 1.0F;
        if constexpr (blocks::HasGroupScales<Format>) {
            integer = choose_group_scale<Format>(block.weights + g * size, emphasis + g * size, steps[g], scale,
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
    fit.finish(&scale);
    write_field<Format::scale>(words, 0, to_half(scale));
}

}  // namespace quantlane::QUANTLANE_BACKEND
