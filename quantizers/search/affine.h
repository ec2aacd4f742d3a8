// The search for blocks with an offset.
//
// 1. For each group, try several ranges, moving the two ends independently. Each gives codes, and least squares then
//    gives their best line and its error.
// 2. The largest step and offset set the block's two scales. Each group tries the integer pairs near its own line.
// 3. Round to the final codes, and fit the block's scales to them.
#pragma once

#include "quantizers/search/levels.h"
#include "quantizers/search/scale_fit.h"

#include "formats/blocks/affine.h"

namespace quantlane::QUANTLANE_BACKEND {

struct AffineLimits {
    int trials;  // With none, the range is the group's own.
    int integer_scales = 1;
    int integer_offsets = 1;  // For each of the integer scales.
};

struct AffineSearch {
    Range overshoot;  // How far trials send each extreme weight past the last level, in steps.
    ByEffort<AffineLimits> with_imatrix;
    ByEffort<AffineLimits> without_imatrix = with_imatrix;
};

template <class Format>
inline constexpr std::nullptr_t affine_search{};

// clang-format off
template <> inline constexpr AffineSearch affine_search<blocks::Q4_1>{{-0.76F, 0.86F}, {{6}, {13}, {48}}, {{0}, {1}, {48}}};
template <> inline constexpr AffineSearch affine_search<blocks::Q5_1>{{-0.96F, 0.6F}, {{6}, {13}, {48}}, {{0}, {1}, {48}}};
template <> inline constexpr AffineSearch affine_search<blocks::Q2_K>{{-0.3F, 1.12F}, {{3}, {7, 2}, {32, 3, 3}}};
template <> inline constexpr AffineSearch affine_search<blocks::Q4_K>{{-0.68F, 0.86F}, {{6}, {11, 2}, {48, 3, 3}}};
template <> inline constexpr AffineSearch affine_search<blocks::Q5_K>{{-0.96F, 0.68F}, {{6}, {11, 2}, {48, 3, 3}}};
// clang-format on

// The levels mean + step * (code - mean_code). When the step is rounded, the line turns about that mean.
struct Line {
    Floats mean;
    Floats step;
    Floats mean_code;

    [[nodiscard]] QUANTLANE_INLINE Floats base_at(Floats other_step) const {
        return mul_add(-other_step, mean_code, mean);
    }
};

// A group, measured from its weighted mean. Sums taken near the mean keep their precision when one weight has nearly
// all of the importance.
template <int size, int top_code, bool must_reach_zero>
class CentredGroup {
public:
    QUANTLANE_INLINE CentredGroup(const Floats* weights, const Floats* importance) : importance_(importance) {
        Floats totals[2] = {0.0F, 0.0F};
        Floats sums[2] = {0.0F, 0.0F};
        QUANTLANE_UNROLL
        for (int i = 0; i < size; ++i) {
            totals[i % 2] = totals[i % 2] + importance[i];
            sums[i % 2] = mul_add(importance[i], weights[i], sums[i % 2]);
        }
        total_ = totals[0] + totals[1];
        per_total_ = ratio(1.0F, total_);
        mean_ = (sums[0] + sums[1]) * per_total_;
        for (int i = 0; i < size; ++i) {
            centred_[i] = weights[i] - mean_;
        }
    }

    [[nodiscard]] QUANTLANE_INLINE Floats mean() const { return mean_; }

    // Rounds with the mean at `mean_code`, and offers the best line for those codes.
    QUANTLANE_INLINE void try_line(Floats per_step, Floats mean_code, Best<3>& best) const {
        const Floats origin = round(mean_code);
        const Floats fraction = mean_code - origin;
        // Written so that a zero has the sign that clamp() asks for.
        const Floats lowest = 0.0F - origin;
        const Floats highest = -(origin - static_cast<float>(top_code));
        Correlation sums[2] = {{0.0F, 0.0F}, {0.0F, 0.0F}};
        Floats code_sums[2] = {0.0F, 0.0F};
        QUANTLANE_UNROLL
        for (int i = 0; i < size; ++i) {
            const Floats code = round(clamp(mul_add(centred_[i], per_step, fraction), lowest, highest));
            sums[i % 2].add(centred_[i], importance_[i], code);
            code_sums[i % 2] = code_sums[i % 2] + importance_[i] * code;
        }
        const Floats code_sum = code_sums[0] + code_sums[1];
        const Floats average = code_sum * per_total_;
        Correlation all{sums[0].xq + sums[1].xq, mul_add(-average, code_sum, sums[0].qq + sums[1].qq)};
        // Equal codes leave the step open, and rounding noise must not choose it.
        const Mask spread = (sums[0].qq + sums[1].qq) * 0x1p-12F < all.qq;
        mean_code = origin + average;
        if constexpr (must_reach_zero) {
            // A line that would start above zero is fitted through zero instead.
            const Mask pinned = all.xq * mean_code < mean_ * all.qq;
            const Floats pull = select(pinned, total_, 0.0F);
            all.add(mean_, pull, mean_code);
            const Floats step = all.best_step();
            best.offer(select(spread, mul_add(-step, all.xq, pull * mean_ * mean_), infinity),
                       {select(pinned, step * mean_code, mean_), step, mean_code});
        } else {
            const Floats step = all.best_step();
            best.offer(select(spread, -(step * all.xq), infinity), {mean_, step, mean_code});
        }
    }

private:
    Floats centred_[size];
    const Floats* importance_;
    Floats total_;
    Floats per_total_;
    Floats mean_;
};

// Points that fill a square evenly, however many are taken: multiples of two powers of the plastic number.
QUANTLANE_INLINE float spread_over(Range range, unsigned stride, int index) {
    const unsigned fraction = (0x8000U + stride * static_cast<unsigned>(index)) & 0xffffU;
    return range.low + (range.high - range.low) * (static_cast<float>(fraction) * 0x1p-16F);
}

template <int size, int top_code, bool must_reach_zero>
QUANTLANE_FUNCTION Line find_line(const Floats* weights, const Floats* importance, Range overshoot,
                                  AffineLimits limits) {
    Bounds bounds = bounds_of<size>(weights);
    if (must_reach_zero) {
        bounds.low = min(bounds.low, 0.0F);
    }
    const Line plain{bounds.low, (bounds.high - bounds.low) * (1.0F / top_code), 0.0F};
    if (limits.trials == 0) {
        return plain;
    }

    const CentredGroup<size, top_code, must_reach_zero> group(weights, importance);
    const Floats per_range = ratio(1.0F, bounds.high - bounds.low);
    Best<3> best;
    for (int trial = 0; trial < limits.trials; ++trial) {
        const float below = spread_over(overshoot, 49472, trial);
        const float above = spread_over(overshoot, 37345, trial);
        const Floats per_step = per_range * (top_code + below + above);
        group.try_line(per_step, mul_add(group.mean() - bounds.low, per_step, -below), best);
    }

    const Mask found = best.error < infinity;
    return {select(found, best.values[0], plain.mean), select(found, best.values[1], plain.step),
            select(found, best.values[2], plain.mean_code)};
}

// The group's integer scale and offset.
template <class Format>
QUANTLANE_INLINE Best<2> choose_integers(const Floats* weights, const Floats* importance, const Line& line,
                                         const Floats* scales, AffineLimits limits) {
    const Floats ideal_scale = ratio(line.step, scales[0]);
    const Floats per_offset = ratio(-1.0F, scales[1]);
    Best<2> best;
    for (int scale_rank = 0; scale_rank < limits.integer_scales; ++scale_rank) {
        const Floats scale = nearby_value<Format::group_scales>(ideal_scale, scale_rank);
        const Floats step = scales[0] * scale;
        const Floats ideal_offset = line.base_at(step) * per_offset;
        for (int offset_rank = 0; offset_rank < limits.integer_offsets; ++offset_rank) {
            const Floats offset = nearby_value<Format::group_offsets>(ideal_offset, offset_rank);
            const Floats base = -(scales[1] * offset);
            best.offer(rounding_error<LevelsOf<Format>, Format::group>(weights, importance, step, base),
                       {scale, offset});
        }
    }
    return best;
}

template <class Format>
requires std::same_as<decltype(affine_search<Format>), const AffineSearch> QUANTLANE_FUNCTION void encode_block(
    const Block& block, Ints* __restrict words) {
    constexpr bool grouped = blocks::HasGroupScales<Format>;
    constexpr int size = Format::group;
    constexpr int groups = Format::type.block_weights / size;
    constexpr AffineSearch search = affine_search<Format>;
    const AffineLimits limits = (block.has_imatrix ? search.with_imatrix : search.without_imatrix).at(block.effort);

    Line lines[groups];
    Floats scales[2] = {0.0F, 0.0F};
    QUANTLANE_KEEP_LOOP
    for (int g = 0; g < groups; ++g) {
        lines[g] = find_line<size, highest_value<Format::codes>, grouped>(
            block.weights + g * size, block.importance + g * size, search.overshoot, limits);
        const Floats base = lines[g].base_at(lines[g].step);
        if constexpr (grouped) {
            scales[0] = max(lines[g].step * (1.0F / highest_value<Format::group_scales>), scales[0]);
            scales[1] = max(base * (-1.0F / highest_value<Format::group_offsets>), scales[1]);
        } else {
            scales[0] = lines[g].step;
            scales[1] = base;
        }
    }

    scales[0] = rounded_to_half(scales[0]);
    scales[1] = rounded_to_half(scales[1]);
    ScaleFit<2> fit(scales);
    QUANTLANE_KEEP_LOOP
    for (int g = 0; g < groups; ++g) {
        Floats scale = 1.0F;
        Floats offset = 1.0F;
        if constexpr (grouped) {
            const Best<2> best = choose_integers<Format>(block.weights + g * size, block.importance + g * size,
                                                         lines[g], scales, limits);
            write_field<Format::group_scales>(words, g, to_int(best.values[0]));
            write_field<Format::group_offsets>(words, g, to_int(best.values[1]));
            scale = best.values[0];
            offset = -best.values[1];
        }
        const Floats per_step = ratio(1.0F, scales[0] * scale);
        const Floats base = scales[1] * offset;
        QUANTLANE_UNROLL
        for (int j = 0; j < size; ++j) {
            const int i = g * size + j;
            const Rounded rounded = LevelsOf<Format>::nearest((block.weights[i] - base) * per_step);
            write_field<Format::codes>(words, i, rounded.code);
            fit.add(block.weights[i], block.importance[i], {rounded.level * scale, offset});
        }
    }
    fit.finish(scales);
    write_field<Format::scale>(words, 0, to_half(scales[0]));
    write_field<Format::offset>(words, 0, to_half(scales[1]));
}

}  // namespace quantlane::QUANTLANE_BACKEND
