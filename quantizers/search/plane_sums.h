// Rounds weights to sums of ternary planes, whose scales are given.
#pragma once

#include "quantizers/search/scale_fit.h"

namespace quantlane::QUANTLANE_BACKEND {

// Weights that share their scales. The count is a multiple of 32, and no template's argument, so that all sizes of
// group share one copy of the search.
struct PlaneGroup {
    const Floats* weights;
    const Floats* importance;
    int count;
};

// The magnitudes that the scales can sum to, in order. Codes hold each plane's trit plus one, in two bits.
template <int planes>
class PlaneSums {
    static constexpr int count = (patterns::sum_count(planes) + 1) / 2;
    static constexpr int code_mask = (1 << (2 * planes)) - 1;
    static constexpr int negation = 0xaa & code_mask;  // Less a code, it gives the code of the opposite sum.

public:
    QUANTLANE_INLINE explicit PlaneSums(const Floats* scales) {
        // A sum and its opposite count once, so the first half of all trit combinations is enough.
        for (int combination = 0; combination < count; ++combination) {
            Floats sum = 0.0F;
            int code = 0;
            for (int plane = 0, rest = combination; plane < planes; ++plane, rest /= 3) {
                sum = mul_add(scales[plane], static_cast<float>(rest % 3 - 1), sum);
                code |= (rest % 3) << (2 * plane);
            }
            // The code rides in the magnitude's low bits, and an insertion sort orders both.
            Ints key = (bits_of(abs(sum)) & ~code_mask) | select(sum < 0.0F, Ints(negation - code), Ints(code));
            for (int place = 0; place < combination; ++place) {
                const Ints held = keys_[place];
                keys_[place] = min(held, key);
                key = max(held, key);
            }
            keys_[combination] = key;
        }
        for (int place = 1; place < count; ++place) {
            thresholds_[place] = (magnitude(place - 1) + magnitude(place)) * 0.5F;
        }
    }

    // The codes of the sums nearest to a batch of weights.
    template <int batch>
    QUANTLANE_INLINE void round(const Floats* weights, Ints* codes) const {
        Floats sizes[batch];
        QUANTLANE_UNROLL
        for (int k = 0; k < batch; ++k) {
            sizes[k] = abs(weights[k]);
            codes[k] = keys_[0];
        }
        for (int place = 1; place < count; ++place) {
            QUANTLANE_UNROLL
            for (int k = 0; k < batch; ++k) {
                codes[k] = select(thresholds_[place] < sizes[k], keys_[place], codes[k]);
            }
        }
        QUANTLANE_UNROLL
        for (int k = 0; k < batch; ++k) {
            codes[k] = select(weights[k] < 0.0F, negation - codes[k], codes[k]) & code_mask;
        }
    }

private:
    [[nodiscard]] QUANTLANE_INLINE Floats magnitude(int place) const {
        return float_from_bits(keys_[place] & ~code_mask);
    }

    Ints keys_[count];
    Floats thresholds_[count];
};

QUANTLANE_INLINE Ints trit_of(Ints code, int plane) {
    return ((code >> (2 * plane)) & 3) - 1;
}

inline constexpr int codes_per_word = 4;

// Fills `codes` with each weight's nearest sum, a byte each, and `result` with the fit of the scales to those.
template <int planes>
QUANTLANE_NOINLINE void round_to_sums(const PlaneGroup& group, const Floats* scales, Ints* __restrict codes,
                                      ScaleFit<planes>& result) {
    constexpr int batch = 8;
    const PlaneGroup own = group;
    const PlaneSums<planes> sums(scales);
    ScaleFit<planes> fit(scales);
    for (int first = 0; first < own.count; first += batch) {
        Ints rounded[batch];
        sums.template round<batch>(own.weights + first, rounded);
        Ints packed[batch / codes_per_word] = {};
        QUANTLANE_UNROLL
        for (int k = 0; k < batch; ++k) {
            Floats trits[planes];
            QUANTLANE_UNROLL
            for (int plane = 0; plane < planes; ++plane) {
                trits[plane] = to_float(trit_of(rounded[k], plane));
            }
            fit.add(own.weights[first + k], own.importance[first + k], trits);
            packed[k / codes_per_word] = packed[k / codes_per_word] | (rounded[k] << (8 * (k % codes_per_word)));
        }
        for (const Ints word : packed) {
            *codes++ = word;
        }
    }
    result = fit;
}

}  // namespace quantlane::QUANTLANE_BACKEND
