// Rounds one group of an encoded block again, with feedback. A candidate first nudges the scales that the plain search
// chose; candidate 0 keeps them.
#pragma once

#include "quantizers/feedback/walk.h"
#include "quantizers/search/grid.h"
#include "quantizers/search/plane_sums.h"

#include "formats/registry.h"

namespace quantlane::QUANTLANE_BACKEND {

// 0, 1, -1, 2, -2 and so on. Feedback widens the targets, so larger scales come first.
constexpr float nudge(int candidate) {
    return static_cast<float>(candidate % 2 == 1 ? (candidate + 1) / 2 : -candidate / 2);
}

template <Field field>
QUANTLANE_INLINE void replace_field(Ints* words, int index, Ints value) {
    write_field<field>(words, index, read_field<field>(words, index));
    write_field<field>(words, index, value);
}

// These two store the value that is nearest to `wanted`, and return it.
template <Field field>
QUANTLANE_INLINE Floats replace_integer(Ints* words, int index, Floats wanted) {
    const Floats value = nearby_value<field>(wanted, 0);
    replace_field<field>(words, index, to_int(value));
    return value;
}

template <Field field>
QUANTLANE_INLINE Floats replace_half(Ints* words, int index, Floats wanted) {
    constexpr float largest = 65504;
    const Ints half = to_half(clamp(wanted, -largest, largest));
    replace_field<field>(words, index, half);
    return from_half(half);
}

template <class Format>
QUANTLANE_INLINE void round_to_levels(Ints* words, Floats step, Floats base, GroupTrial& trial) {
    const Floats per_step = ratio(1.0F, step);
    for (int k = 0; k < Format::group; ++k) {
        const Floats target = trial.target(k, k);
        const Rounded rounded = LevelsOf<Format>::nearest((target - base) * per_step);
        replace_field<Format::codes>(words, trial.place(k), rounded.code);
        trial.settle(k, target, mul_add(rounded.level, step, base));
    }
}

template <int planes>
QUANTLANE_NOINLINE void round_to_planes(const Floats* scales, int count, GroupTrial& trial, Ints* codes) {
    const PlaneSums<planes> sums(scales);
    for (int k = 0; k < count; ++k) {
        const Floats target = trial.target(k, k);
        sums.template round<1>(&target, codes + k);
        Floats decoded = 0.0F;
        for (int plane = 0; plane < planes; ++plane) {
            decoded = mul_add(scales[plane], to_float(trit_of(codes[k], plane)), decoded);
        }
        trial.settle(k, target, decoded);
    }
}

template <class Format>
struct Rerounding {};

template <std::derived_from<blocks::Symmetric> Format>
requires requires {
    Format::scale;
}
struct Rerounding<Format> {
    static constexpr ByEffort<int> candidates{3, 9, 17};

    static void round(Ints* words, int group, int candidate, GroupTrial& trial) {
        Floats step = from_half(read_field<Format::scale>(words));
        if constexpr (blocks::HasGroupScales<Format>) {
            const Floats integer = to_float(read_field<Format::group_scales>(words, group));
            step = step * replace_integer<Format::group_scales>(
                              words, group, integer + flip_sign(nudge(candidate), bits_of(integer)));
        } else {
            constexpr float levels = highest_value<Format::codes> - lowest_value<Format::codes> + 1;
            step = replace_half<Format::scale>(words, 0, step * (1 + nudge(candidate) * 0.3F / levels));
        }
        round_to_levels<Format>(words, step, 0.0F, trial);
    }
};

// The step changes about the middle level, and then the levels move by a fifth of a step.
template <std::derived_from<blocks::Affine> Format>
struct Rerounding<Format> {
    static constexpr ByEffort<int> candidates{3, 15, 27};

    static void round(Ints* words, int group, int candidate, GroupTrial& trial) {
        constexpr float middle = highest_value<Format::codes> * 0.5F;
        const Floats scale = from_half(read_field<Format::scale>(words));
        const Floats offset = from_half(read_field<Format::offset>(words));
        const float move = nudge(candidate % 3) * 0.2F - middle;
        if constexpr (blocks::HasGroupScales<Format>) {
            const Floats integer = to_float(read_field<Format::group_scales>(words, group));
            const Floats centre =
                scale * integer * middle - offset * to_float(read_field<Format::group_offsets>(words, group));
            const Floats step =
                scale * replace_integer<Format::group_scales>(words, group, integer + nudge(candidate / 3));
            const Floats wanted = -ratio(mul_add(step, move, centre), offset);
            round_to_levels<Format>(words, step,
                                    -(offset * replace_integer<Format::group_offsets>(words, group, wanted)), trial);
        } else {
            const Floats step =
                replace_half<Format::scale>(words, 0, scale * (1 + nudge(candidate / 3) * 0.2F / middle));
            const Floats wanted = mul_add(step, move, mul_add(scale, middle, offset));
            round_to_levels<Format>(words, step, replace_half<Format::offset>(words, 0, wanted), trial);
        }
    }
};

template <std::derived_from<blocks::Grid> Format>
struct Rerounding<Format> {
    // Where a whole group shares its shift, the two shifts are candidates. Otherwise each vector chooses.
    static constexpr bool shares_shift = requires {
        requires Format::shift_group >
        8;
    };
    static constexpr int shifts = shares_shift ? 2 : 1;
    static constexpr int variants = blocks::HasShifts<Format> || blocks::HasEvenSigns<Format> ? 2 : 1;
    static constexpr ByEffort<int> candidates{shifts, 3 * shifts, 5 * shifts};

    static void round(Ints* words, int group, int candidate, GroupTrial& trial) {
        const Floats integer = replace_integer<Format::group_scales>(
            words, group, to_float(read_field<Format::group_scales>(words, group)) + nudge(candidate / shifts));
        const Floats step = blocks::read_unit_step<Format>(words) * mul_add(integer, 2.0F, 1.0F);
        for (int first = 0; first < Format::group; first += 8) {
            Floats targets[8];
            Floats costs[8];
            for (int c = 0; c < 8; ++c) {
                targets[c] = trial.target(first + c, first);
                costs[c] = trial.cost(first + c);
            }
            normalise_importance(costs, 8);
            const GridGroup<Format, 8> vector(targets, costs, variants);
            GroupCodes<Format> codes;
            if constexpr (shares_shift) {
                vector.search_span(0, 8, candidate % shifts, ratio(1.0F, step), codes);
            } else {
                codes = vector.search(step);
            }
            const int place = trial.place(first);
            for (int k = 0; k < 8 / Format::entry_size; ++k) {
                replace_field<Format::indices>(words, place / Format::entry_size + k,
                                               NearestEntry<Format>::index_of(codes.keys[k]));
            }
            if constexpr (blocks::HasShifts<Format>) {
                replace_field<Format::shifts>(words, place / Format::shift_group, codes.signs[0]);
            } else {
                replace_field<Format::signs>(words, place / 8, codes.signs[0]);
            }
            Floats levels[8];
            blocks::read_levels<Format>(words, place / 8, levels);
            for (int c = 0; c < 8; ++c) {
                trial.settle(first + c, targets[c], step * levels[c]);
            }
        }
    }
};

// The planes' scales grow together. Whole multiples cannot, so they stay.
template <std::derived_from<blocks::Ternary> Format>
requires(Format::type.planes > 0) struct Rerounding<Format> {
    static constexpr int planes = Format::planes;
    static constexpr ByEffort<int> candidates =
        blocks::HasGroupScales<Format> ? ByEffort<int>{1, 1, 1} : ByEffort<int>{1, 5, 9};

    static void round(Ints* words, int group, int candidate, GroupTrial& trial) {
        Floats scales[planes];
        for (int plane = 0; plane < planes; ++plane) {
            scales[plane] = from_half(read_field<Format::scales>(words, plane));
            if constexpr (blocks::HasGroupScales<Format>) {
                scales[plane] = scales[plane] * to_float(read_field<Format::group_scales>(words, 8 * plane + group));
            } else {
                scales[plane] =
                    replace_half<Format::scales>(words, plane, scales[plane] * (1 + 0.02F * nudge(candidate)));
            }
        }
        Ints codes[Format::group];
        round_to_planes<planes>(scales, Format::group, trial, codes);
        for (int k = 0; k < planes * Format::group; ++k) {
            const int plane = k / Format::group;
            replace_field<Format::trits>(words, Format::type.block_weights * plane + trial.place(k % Format::group),
                                         trit_of(codes[k % Format::group], plane));
        }
    }
};

}  // namespace quantlane::QUANTLANE_BACKEND
