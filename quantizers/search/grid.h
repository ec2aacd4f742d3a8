// The search for blocks of grid entries.
//
// 1. Estimate each group's step from its size, then improve it: find the nearest entries, and fit the step to them.
// 2. The largest step sets the block's scale. Each group searches again at the integer scales near its step.
// 3. Fit the block's scale to the chosen entries.
#pragma once

#include "quantizers/search/levels.h"
#include "quantizers/search/nearest_entry.h"
#include "quantizers/search/scale_fit.h"

namespace quantlane::QUANTLANE_BACKEND {

struct GridLimits {
    int trials;
    int integer_scales = 1;
    int variants = 1;  // Of a vector's signs or shift, tried at each integer scale.
};

struct GridSearch {
    float step_per_deviation;  // The first estimate of a step is this much of the group's weighted deviation,
    float step_per_peak;       // plus this much of its peak.
    float spread;              // Trials lie within this share of the estimate.
    ByEffort<GridLimits> limits;
};

template <class Format>
inline constexpr std::nullptr_t grid_search{};

// clang-format off
template <> inline constexpr GridSearch grid_search<blocks::IQ1_S>{1.2F, 0.1F, 0.2F, {{2, 1, 2}, {3, 2, 2}, {6, 4, 2}}};
template <> inline constexpr GridSearch grid_search<blocks::IQ1_M>{1.4F, 0.1F, 0.25F, {{2, 1, 2}, {3, 2, 2}, {6, 4, 2}}};
template <> inline constexpr GridSearch grid_search<blocks::IQ2_XXS>{0.022F, 0.009F, 0.26F, {{1}, {3}, {8, 3, 3}}};
template <> inline constexpr GridSearch grid_search<blocks::IQ2_XS>{0.0175F, 0.0117F, 0.3F, {{1}, {3}, {8, 3, 3}}};
template <> inline constexpr GridSearch grid_search<blocks::IQ2_S>{0.0175F, 0.0117F, 0.28F, {{1}, {3}, {8, 3}}};
template <> inline constexpr GridSearch grid_search<blocks::IQ3_XXS>{0.0128F, 0.011F, 0.25F, {{2}, {3, 1, 2}, {8, 3, 3}}};
template <> inline constexpr GridSearch grid_search<blocks::IQ3_S>{0.0333F, 0.05F, 0.2F, {{2}, {3, 2}, {8, 3}}};
// clang-format on

// The codes of one group, and how they correlate with its weights.
template <class Format>
struct GroupCodes {
    Ints keys[Format::group / Format::entry_size];
    Ints signs[Format::group / 8];  // Or shifts.
    Correlation sums;

    // Takes `count` weights' codes from `first` on, where `better` holds.
    QUANTLANE_INLINE void take(Mask better, const GroupCodes& other, int first, int count) {
        for (int k = first / Format::entry_size; k < (first + count) / Format::entry_size; ++k) {
            keys[k] = select(better, other.keys[k], keys[k]);
        }
        for (int k = first / 8; k < (first + count) / 8; ++k) {
            signs[k] = select(better, other.signs[k], signs[k]);
        }
    }
};

// One group, ready to be searched at any step.
//
// A variant is one way to set the signs or the shift. Where the number of negative weights must be even and is not,
// variant v gives the wrong sign to the weight for which that is the v-th cheapest. The search sees that weight as a
// negative target, so its entries allow for the cost.
template <class Format, int size = Format::group>
class GridGroup {
    using Nearest = NearestEntry<Format>;
    static constexpr int most_variants = 3;

    static constexpr int weights_sharing_a_variant() {
        if constexpr (blocks::HasShifts<Format>) {
            return Format::shift_group;
        } else {
            return 8;
        }
    }

public:
    QUANTLANE_INLINE GridGroup(const Floats* weights, const Floats* importance, int variants)
        : weights_(weights), importance_(importance), variants_(variants) {
        for (int first = 0; first < size; first += Format::entry_size) {
            Nearest::scale_importance(importance + first, scaled_importance_ + first);
        }
        for (int vector = 0; vector < size / 8; ++vector) {
            list_variants(vector);
        }
    }

    [[nodiscard]] QUANTLANE_NOINLINE GroupCodes<Format> search(Floats step) const {
        constexpr int span = weights_sharing_a_variant();
        const Floats per_step = ratio(1.0F, step);
        GroupCodes<Format> best;
        best.sums = {0.0F, 0.0F};
        QUANTLANE_KEEP_LOOP
        for (int first = 0; first < size; first += span) {
            Correlation kept = search_span(first, span, 0, per_step, best);
            for (int variant = 1; variant < variants_; ++variant) {
                GroupCodes<Format> other;
                const Correlation sums = search_span(first, span, variant, per_step, other);
                const Mask better = sums.error_at(step) < kept.error_at(step);
                best.take(better, other, first, span);
                kept = {select(better, sums.xq, kept.xq), select(better, sums.qq, kept.qq)};
            }
            best.sums = {best.sums.xq + kept.xq, best.sums.qq + kept.qq};
        }
        return best;
    }

    QUANTLANE_INLINE Correlation search_span(int first, int count, int variant, Floats per_step,
                                             GroupCodes<Format>& codes) const {
        Correlation sums{0.0F, 0.0F};
        QUANTLANE_KEEP_LOOP
        for (int start = first; start < first + count; start += Format::entry_size) {
            const Ints signs = signs_[start / 8][variant];
            Floats shift = 0.0F;
            Floats seen[Format::entry_size];  // The weights, with the variant's signs undone.
            Floats targets[Format::entry_size];
            QUANTLANE_UNROLL
            for (int c = 0; c < Format::entry_size; ++c) {
                if constexpr (blocks::HasShifts<Format>) {
                    shift = flip_sign(Format::shift, signs << 31);
                    seen[c] = weights_[start + c];
                } else {
                    seen[c] = flip_sign(weights_[start + c], signs << (31 - start % 8 - c));
                }
                targets[c] = mul_add(seen[c], per_step, -shift);
            }
            const Ints key = Nearest::find(targets, scaled_importance_ + start);
            codes.keys[start / Format::entry_size] = key;
            codes.signs[start / 8] = signs;

            Floats levels[Format::entry_size];
            Nearest::levels_of(key, levels);
            QUANTLANE_UNROLL
            for (int c = 0; c < Format::entry_size; ++c) {
                sums.add(seen[c], importance_[start + c], blocks::HasShifts<Format> ? levels[c] + shift : levels[c]);
            }
        }
        return sums;
    }

private:
    QUANTLANE_INLINE void list_variants(int vector) {
        if constexpr (blocks::HasShifts<Format>) {
            signs_[vector][0] = 0;
            signs_[vector][1] = 1;
        } else {
            Ints signs = 0;
            Ints flips[8];  // The cost of a wrong sign, with the sign's bit below it.
            QUANTLANE_UNROLL
            for (int c = 0; c < 8; ++c) {
                const Floats weight = weights_[8 * vector + c];
                signs = signs | ((bits_of(weight) >> 31) << c);
                flips[c] = (bits_of(weight * importance_[8 * vector + c]) & 0x7fffff00) | (1 << c);
            }
            const Mask expressible = Format::signs.low.width == 8 ? Ints(0) == 0 : blocks::parity_of(signs) == 0;
            for (int variant = 0; variant < variants_; ++variant) {
                Ints cheapest = flips[0];
                QUANTLANE_UNROLL
                for (int c = 1; c < 8; ++c) {
                    cheapest = min(cheapest, flips[c]);
                }
                signs_[vector][variant] = select(expressible, signs, signs ^ (cheapest & 255));
                QUANTLANE_UNROLL
                for (Ints& flip : flips) {
                    flip = select(flip == cheapest, Ints(0x7fffff00), flip);
                }
            }
        }
    }

    Floats scaled_importance_[size];
    Ints signs_[size / 8][most_variants];
    const Floats* weights_;
    const Floats* importance_;
    int variants_;
};

template <class Format>
QUANTLANE_NOINLINE Floats estimate_step(const Floats* weights, const Floats* importance, const GridSearch& search,
                                        int trials) {
    Floats squares = 0.0F;
    Floats total = 0.0F;
    for (int i = 0; i < Format::group; ++i) {
        squares = mul_add(importance[i] * weights[i], weights[i], squares);
        total = total + importance[i];
    }
    const Floats guess = sqrt(ratio(squares, total)) * search.step_per_deviation +
                         abs(peak_of<Format::group>(weights)) * search.step_per_peak;
    const Range factors{1 - search.spread, 1 + search.spread};
    Best<1> best;
    if constexpr (blocks::HasShifts<Format>) {
        // This grid is so dense that plain ternary rounding finds its step.
        for (int trial = 0; trial < trials; ++trial) {
            try_step<EvenLevels<-1, 1>, Format::group>(weights, importance,
                                                       ratio(1.0F, guess * factors.at(trial, trials)), best);
        }
    } else {
        const GridGroup<Format> group(weights, importance, 1);
        for (int trial = 0; trial < trials; ++trial) {
            const Correlation sums = group.search(guess * factors.at(trial, trials)).sums;
            const Floats step = max(sums.best_step(), 0.0F);
            best.offer(sums.error_at(step), {step});
        }
    }
    return best.values[0];
}

template <class Format>
QUANTLANE_INLINE void write_group(Ints* words, int group, const GroupCodes<Format>& codes) {
    constexpr int entries = Format::group / Format::entry_size;
    for (int k = 0; k < entries; ++k) {
        write_field<Format::indices>(words, group * entries + k, NearestEntry<Format>::index_of(codes.keys[k]));
    }
    for (int k = 0; k < Format::group / 8; ++k) {
        const int first_weight = group * Format::group + 8 * k;
        if constexpr (blocks::HasShifts<Format>) {
            if (8 * k % Format::shift_group == 0) {
                write_field<Format::shifts>(words, first_weight / Format::shift_group, codes.signs[k]);
            }
        } else {
            write_field<Format::signs>(words, first_weight / 8, codes.signs[k]);
        }
    }
}

template <class Format>
requires std::same_as<decltype(grid_search<Format>), const GridSearch> QUANTLANE_FUNCTION void encode_block(
    const Block& block, Ints* __restrict words) {
    constexpr int size = Format::group;
    constexpr int groups = 256 / size;
    constexpr GridSearch search = grid_search<Format>;
    const GridLimits limits = search.limits.at(block.effort);

    Floats steps[groups];
    QUANTLANE_KEEP_LOOP
    for (int g = 0; g < groups; ++g) {
        steps[g] = estimate_step<Format>(block.weights + g * size, block.importance + g * size, search, limits.trials);
    }
    Floats scale = peak_of<groups>(steps) * (1 / ((2 * highest_value<Format::group_scales> + 1) * Format::unit));

    ScaleFit<1> fit(&scale);
    QUANTLANE_KEEP_LOOP
    for (int g = 0; g < groups; ++g) {
        const GridGroup<Format> group(block.weights + g * size, block.importance + g * size, limits.variants);
        const Floats ideal = mul_add(ratio(steps[g], scale), 0.5F / Format::unit, -0.5F);
        GroupCodes<Format> codes{};
        Best<1> best;
        for (int rank = 0; rank < limits.integer_scales; ++rank) {
            const Floats integer = nearby_value<Format::group_scales>(ideal, rank);
            const Floats step = scale * (mul_add(integer, 2.0F, 1.0F) * Format::unit);
            const GroupCodes<Format> found = group.search(step);
            const Floats error = found.sums.error_at(step);
            codes.take(error < best.error, found, 0, size);
            best.offer(error, {integer});
        }
        write_field<Format::group_scales>(words, g, to_int(best.values[0]));
        write_group(words, g, codes);

        const Floats multiple = mul_add(best.values[0], 2.0F, 1.0F) * Format::unit;
        for (int first = g * size; first < (g + 1) * size; first += 8) {
            Floats levels[8];
            blocks::read_levels<Format>(words, first / 8, levels);
            QUANTLANE_UNROLL
            for (int c = 0; c < 8; ++c) {
                fit.add(block.weights[first + c], block.importance[first + c], {levels[c] * multiple});
            }
        }
    }
    fit.finish(&scale);
    for (int piece = 0; piece < blocks::scale_pieces<Format>; ++piece) {
        write_field<Format::scale>(words, piece, to_half(scale) >> (piece * Format::scale.low.width));
    }
}

}  // namespace quantlane::QUANTLANE_BACKEND
