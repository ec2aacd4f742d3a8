// The search for sums of ternary planes.
//
// The best scales lie close together, so that their sums crowd near zero as the weights do. Local search does not
// find them from evenly spaced levels. So:
//
// 1. Score stored patterns of scales on a histogram of |weight| / peak, and take the best.
// 2. Alternate: round each weight to the nearest sum, and fit the scales to those trits.
#pragma once

#include "quantizers/search/scale_fit.h"

#include "formats/blocks/ternary.h"

namespace quantlane::QUANTLANE_BACKEND {

template <int planes>
QUANTLANE_NOINLINE void choose_pattern(const Block& block, Floats* scales) {
    const Floats* weights = block.weights;
    constexpr int bins = patterns::bin_count(planes);
    const Floats peak = abs(peak_of<256>(weights));
    const Floats per_bin = ratio(bins - 1.0F, peak);
    Floats histogram[bins];
    for (Floats& bin : histogram) {
        bin = 0.0F;
    }
    for (int first = 0; first < 256; first += 32) {
        Ints nearest_bins[32];
        for (int j = 0; j < 32; ++j) {
            nearest_bins[j] = to_int(round(clamp(abs(weights[first + j]) * per_bin, 0.0F, bins - 1.0F)));
        }
        add_at(histogram, nearest_bins, block.importance + first, 32);
    }

    const patterns::Table& table = block.patterns[planes - 1];
    constexpr int batch = 8;  // Patterns whose sums stay in registers.
    Best<1> best;
    for (int first = 0; first < patterns::count; first += batch) {
        Floats errors[batch];
        QUANTLANE_UNROLL
        for (Floats& error : errors) {
            error = 0.0F;
        }
        for (int bin = 0; bin < bins; ++bin) {
            const float* bin_errors = table.errors[bin] + first;
            QUANTLANE_UNROLL
            for (int k = 0; k < batch; ++k) {
                errors[k] = mul_add(histogram[bin], bin_errors[k], errors[k]);
            }
        }
        QUANTLANE_UNROLL
        for (int k = 0; k < batch; ++k) {
            best.offer(errors[k], {static_cast<float>((first + k) * planes)});
        }
    }
    for (int plane = 0; plane < planes; ++plane) {
        scales[plane] = gather(table.scales + plane, to_int(best.values[0])) * peak;
    }
}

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

    static constexpr int batch = 8;

    // The codes of the sums nearest to a batch of weights.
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

template <class Format>
QUANTLANE_INLINE void write_trits(Ints* words, const Ints* codes) {
    if constexpr (requires { Format::trits; }) {
        for (int run = 0; run < 8 * Format::planes; ++run) {
            QUANTLANE_UNROLL
            for (int j = 0; j < 32; ++j) {
                write_field<Format::trits>(words, 32 * run + j, trit_of(codes[32 * (run % 8) + j], run / 8));
            }
        }
    } else {
        Ints numbers[Format::fraction_count];
        for (Ints& number : numbers) {
            number = 0;
        }
        for (int i = 0; i < 256; ++i) {
            const auto place = Format::place_of(i);
            numbers[place.byte] = numbers[place.byte] + codes[i] * in_memory<Format::powers_of_three>[4 - place.digit];
        }
        for (int byte = 0; byte < Format::fraction_count; ++byte) {
            // 256 * number / 243, rounded up.
            write_field<Format::fractions>(words, byte, (numbers[byte] * 69042 + 65535) >> 16);
        }
    }
}

template <class Format>
QUANTLANE_NOINLINE void refine_and_write(const Block& block, Floats* scales, Ints* __restrict words) {
    constexpr int planes = Format::planes;
    constexpr int batch = PlaneSums<planes>::batch;
    constexpr ByEffort<int> rounds{1, 2, 5};

    Ints codes[256];
    for (int rounds_left = rounds.at(block.effort); rounds_left > 0; --rounds_left) {
        const PlaneSums<planes> sums(scales);
        for (int first = 0; first < 256; first += batch) {
            Ints rounded[batch];
            sums.round(block.weights + first, rounded);
            QUANTLANE_UNROLL
            for (int k = 0; k < batch; ++k) {
                codes[first + k] = rounded[k];
            }
        }
        ScaleFit<planes> fit(scales);
        for (int i = 0; i < 256; ++i) {
            Floats trits[planes];
            QUANTLANE_UNROLL
            for (int plane = 0; plane < planes; ++plane) {
                trits[plane] = to_float(trit_of(codes[i], plane));
            }
            fit.add(block.weights[i], block.importance[i], trits);
        }
        if (rounds_left > 1) {
            fit.solve(scales);
        } else {
            fit.finish(scales, norm_for(patterns::sum_count(planes)));
        }
    }
    write_trits<Format>(words, codes);
    for (int plane = 0; plane < planes; ++plane) {
        write_field<Format::scales>(words, plane, to_half(scales[plane]));
    }
}

// The two steps are not inlined, so that their large arrays share the stack. On a GPU that is scarce.
template <std::derived_from<blocks::Ternary> Format>
QUANTLANE_FUNCTION void encode_block(const Block& block, Ints* __restrict words) {
    Floats scales[Format::planes];
    choose_pattern<Format::planes>(block, scales);
    refine_and_write<Format>(block, scales, words);
}

}  // namespace quantlane::QUANTLANE_BACKEND
