// What every search takes and shares.
#pragma once

#include "quantizers/lanes/lanes.h"

#include "formats/blocks/field.h"

namespace quantlane::QUANTLANE_BACKEND {

// One block in each lane. A search fills the block's words, which start as zeros.
struct Block {
    const Floats* weights;
    const Floats* importance;  // Above 0 and at most 1; all ones without an imatrix.
    bool has_imatrix;
    Effort effort;
    const patterns::Table* patterns;  // All of patterns::tables().
};

// Whether one of the searches that the file includes takes this format.
template <class Format>
concept HasSearch = requires(Block block, Ints* words) {
    encode_block<Format>(block, words);
};

// Turns a block's importance into shares of its largest, which it returns.
QUANTLANE_INLINE Floats normalise_importance(Floats* importance, int count) {
    Floats largest[4] = {0.0F, 0.0F, 0.0F, 0.0F};
    QUANTLANE_KEEP_LOOP
    for (int i = 0; i < count; i += 4) {
        QUANTLANE_UNROLL
        for (int k = 0; k < 4; ++k) {
            largest[k] = max(importance[i + k], largest[k]);
        }
    }
    const Floats unit = max(max(largest[0], largest[1]), max(largest[2], largest[3]));
    const Floats per_unit = ratio(1.0F, unit);
    // A column that calibration never reached still counts a little, and a block of such columns counts evenly.
    const Floats least = select(0.0F < per_unit, Floats(0x1p-16F), 1.0F);
    QUANTLANE_KEEP_LOOP
    for (int i = 0; i < count; ++i) {
        importance[i] = max(importance[i] * per_unit, least);
    }
    return unit;
}

// A search's limits at each effort.
template <class Limits>
struct ByEffort {
    Limits fast;
    Limits normal;
    Limits thorough;

    [[nodiscard]] QUANTLANE_INLINE constexpr Limits at(Effort effort) const {
        if (effort == Effort::normal) {
            return normal;
        }
        return effort == Effort::fast ? fast : thorough;
    }
};

// `count` evenly spaced values, one from the middle of each equal part of the range.
struct Range {
    float low;
    float high;

    [[nodiscard]] QUANTLANE_INLINE constexpr float at(int index, int count) const {
        return low + (high - low) * (static_cast<float>(index) + 0.5F) / static_cast<float>(count);
    }
};

// Of two values, the one of larger magnitude.
QUANTLANE_INLINE Floats larger(Floats a, Floats b) {
    return select(abs(a) < abs(b), b, a);
}

struct Bounds {
    Floats low;
    Floats high;
};

template <int count>
QUANTLANE_INLINE Bounds bounds_of(const Floats* values) {
    Bounds even{values[0], values[0]};
    Bounds odd{values[1], values[1]};
    for (int i = 2; i < count; i += 2) {
        even = {min(values[i], even.low), max(values[i], even.high)};
        odd = {min(values[i + 1], odd.low), max(values[i + 1], odd.high)};
    }
    return {min(even.low, odd.low), max(even.high, odd.high)};
}

// The value of largest magnitude, with its sign.
template <int count>
QUANTLANE_INLINE Floats peak_of(const Floats* values) {
    const Bounds bounds = bounds_of<count>(values);
    return larger(bounds.low, bounds.high);
}

// The values that `field` can hold, in order of their distance from `ideal`; rank 0 is the nearest.
template <Field field>
QUANTLANE_INLINE Floats nearby_value(Floats ideal, int rank) {
    constexpr auto lowest = static_cast<float>(lowest_value<field>);
    constexpr auto highest = static_cast<float>(highest_value<field>);
    const int reach = (rank + 1) / 2;
    const Floats nearest = round(clamp(ideal, lowest, highest));
    const Floats value =
        nearest + flip_sign(static_cast<float>(rank % 2 == 1 ? reach : -reach), bits_of(ideal - nearest));
    // Past an end, go on down the other side.
    const auto span = static_cast<float>(rank);
    return select(highest < value, highest - span, select(value < lowest, lowest + span, value));
}

// Sums over a group of weights x with levels q, from which the best step and its error follow.
struct Correlation {
    Floats xq;
    Floats qq;

    QUANTLANE_INLINE void add(Floats x, Floats importance, Floats level) {
        const Floats weighted = importance * level;
        xq = mul_add(weighted, x, xq);
        qq = mul_add(weighted, level, qq);
    }

    [[nodiscard]] QUANTLANE_INLINE Floats best_step() const { return ratio(xq, qq); }

    // The squared error of step * level, less that of zeros.
    [[nodiscard]] QUANTLANE_INLINE Floats error_at(Floats step) const { return step * mul_add(step, qq, xq * -2.0F); }
};

// Keeps the values that came with the least error. The earliest wins a tie.
template <int count>
struct Best {
    Floats error;
    Floats values[count];

    QUANTLANE_INLINE Best() : error(infinity) {
        for (Floats& value : values) {
            value = 0.0F;
        }
    }

    QUANTLANE_INLINE void offer(Floats new_error, const Floats (&new_values)[count]) {
        const Mask better = new_error < error;
        error = select(better, new_error, error);
        QUANTLANE_UNROLL
        for (int k = 0; k < count; ++k) {
            values[k] = select(better, new_values[k], values[k]);
        }
    }
};

}  // namespace quantlane::QUANTLANE_BACKEND
