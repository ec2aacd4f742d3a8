// The search for sums of ternary planes. From a good start it alternates: round each weight to the nearest sum, and
// fit the scales to those trits.
#pragma once

#include "quantizers/search/plane_start.h"

#include "formats/blocks/ternary.h"

namespace quantlane::QUANTLANE_BACKEND {

template <int planes>
QUANTLANE_INLINE void alternate(const PlaneGroup& group, Effort effort, Floats* scales, Ints* codes,
                                ScaleFit<planes>& fit) {
    constexpr ByEffort<int> rounds{1, 2, 5};
    for (int rounds_left = rounds.at(effort); rounds_left > 0; --rounds_left) {
        round_to_sums(group, scales, codes, fit);
        fit.solve(scales);
    }
}

// Of the whole multiples of `units` on either side of the ideal scales, those that suit the fit's trits best. Rounding
// each alone is worse, since the planes' errors can cancel.
template <int planes>
QUANTLANE_INLINE void choose_multiples(const ScaleFit<planes>& fit, const Floats* units, float most,
                                       Floats* multiples) {
    Floats below[planes];
    fit.solve(below);
    for (int plane = 0; plane < planes; ++plane) {
        below[plane] = round(clamp(ratio(below[plane], units[plane]) - 0.5F, 0.0F, most - 1));
    }
    Best<planes> best;
    for (int corner = 0; corner < 1 << planes; ++corner) {
        Floats tried[planes];
        Floats scales[planes];
        QUANTLANE_UNROLL
        for (int plane = 0; plane < planes; ++plane) {
            tried[plane] = below[plane] + static_cast<float>((corner >> plane) & 1);
            scales[plane] = tried[plane] * units[plane];
        }
        best.offer(fit.error_at(scales), tried);
    }
    for (int plane = 0; plane < planes; ++plane) {
        multiples[plane] = best.values[plane];
    }
}

// Each group is searched alone. Its scales then become multiples of one unit for each plane, and it is rounded again.
template <class Format>
QUANTLANE_INLINE void search_groups(const Block& block, Floats* units, Ints* codes, ScaleFit<Format::planes>& result,
                                    Ints* __restrict words) {
    constexpr int planes = Format::planes;
    constexpr int size = Format::group;
    constexpr int groups = Format::type.block_weights / size;
    constexpr auto most = static_cast<float>(highest_value<Format::group_scales>);

    ScaleFit<planes> fits[groups];
    Floats scales[planes];
    Floats largest[planes] = {};
    for (int index = 0, first = 0; index < groups; ++index, first += size) {
        const PlaneGroup group{block.weights + first, block.importance + first, size};
        find_start<planes>(group, block.patterns, scales);
        alternate(group, block.effort, scales, codes, fits[index]);
        for (int plane = 0; plane < planes; ++plane) {
            largest[plane] = max(scales[plane], largest[plane]);
        }
    }
    for (int plane = 0; plane < planes; ++plane) {
        units[plane] = rounded_to_half(largest[plane] / most);
    }

    ScaleFit<planes> whole(units);
    for (int index = 0, first = 0; index < groups; ++index, first += size) {
        Floats multiples[planes];
        choose_multiples(fits[index], units, most, multiples);
        for (int plane = 0; plane < planes; ++plane) {
            scales[plane] = multiples[plane] * units[plane];
            write_field<Format::group_scales>(words, groups * plane + index, to_int(multiples[plane]));
        }
        round_to_sums({block.weights + first, block.importance + first, size}, scales, codes + first / codes_per_word,
                      fits[index]);
        whole.add_scaled(fits[index], multiples);
    }
    result = whole;
}

template <class Format>
QUANTLANE_INLINE void write_trits(Ints* words, const Ints* codes) {
    if constexpr (requires { Format::trits; }) {
        constexpr int runs = Format::type.block_weights / 32;
        for (int run = 0; run < runs * Format::planes; ++run) {
            QUANTLANE_UNROLL
            for (int j = 0; j < 32; j += codes_per_word) {
                const Ints four = codes[(32 * (run % runs) + j) / codes_per_word];
                write_four<Format::trits.low>(words, 32 * run + j, four >> (2 * (run / runs)));
            }
        }
    } else {
        Ints numbers[Format::fraction_count];
        for (Ints& number : numbers) {
            number = 0;
        }
        for (int i = 0; i < 256; ++i) {
            const auto place = Format::place_of(i);
            const Ints code = (codes[i / codes_per_word] >> (8 * (i % codes_per_word))) & 255;
            numbers[place.byte] = numbers[place.byte] + code * in_memory<Format::powers_of_three>[4 - place.digit];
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
    Ints codes[Format::type.block_weights / codes_per_word];
    ScaleFit<planes> fit;
    if constexpr (blocks::HasGroupScales<Format>) {
        search_groups<Format>(block, scales, codes, fit, words);
    } else {
        alternate({block.weights, block.importance, Format::group}, block.effort, scales, codes, fit);
    }
    fit.finish(scales, norm_for(patterns::sum_count(planes)));
    write_trits<Format>(words, codes);
    for (int plane = 0; plane < planes; ++plane) {
        write_field<Format::scales>(words, plane, to_half(scales[plane]));
    }
}

// The steps are not inlined, so that their large arrays share the stack. On a GPU that is scarce.
template <std::derived_from<blocks::Ternary> Format>
QUANTLANE_FUNCTION void encode_block(const Block& block, Ints* __restrict words) {
    Floats scales[Format::planes];
    if constexpr (!blocks::HasGroupScales<Format>) {
        find_start<Format::planes>({block.weights, block.importance, Format::group}, block.patterns, scales);
    }
    refine_and_write<Format>(block, scales, words);
}

}  // namespace quantlane::QUANTLANE_BACKEND
