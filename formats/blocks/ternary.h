// Sums of ternary planes: weight = scale[0] * trit[0] + scale[1] * trit[1] + ..., added in that order.
// A trit is -1, 0 or 1, and the scales are independent f16 numbers.
#pragma once

#include <array>
#include <bit>
#include <concepts>

#include "formats/blocks/field.h"
#include "formats/tensor_type.h"

namespace quantlane::blocks {

struct Ternary {};

// The planes, a quarter of a byte for each weight, then their scales. Trit i of plane k is element
// `weights` * k + i; code 3 is invalid.
template <int plane_count, int weights>
struct TernaryPlanes : Ternary {
    static constexpr int planes = plane_count;
    static constexpr int group = weights;  // Weights that share their scales.
    static constexpr Field trits{.low = weights >= 128 ? interleaved(0, 2, 32) : packed(0, 2), .zero = 1};
    static constexpr Field scales = halves_at(weights / 4 * planes);

    template <class Ints>
    QUANTLANE_INLINE static Ints read_trit(const Ints* words, int index) {
        return read_field<trits>(words, index);
    }
};

struct NameAndId {
    std::string_view name;
    std::uint32_t id;
};

inline constexpr NameAndId tqp_names[4][5] = {
    {{"TQ1P_G32", 46}, {"TQ1P_G64", 47}, {"TQ1P_G128", 48}, {"TQ1P", 44}, {"TQ1P_Q4K6", 1058}},
    {{"TQ2P_G32", 49}, {"TQ2P_G64", 50}, {"TQ2P_G128", 51}, {"TQ2P", 42}, {"TQ2P_Q4K6", 1059}},
    {{"TQ3P_G32", 52}, {"TQ3P_G64", 53}, {"TQ3P_G128", 54}, {"TQ3P", 43}, {"TQ3P_Q4K6", 1060}},
    {{"TQ4P_G32", 55}, {"TQ4P_G64", 56}, {"TQ4P_G128", 57}, {"TQ4P", 45}, {"TQ4P_Q4K6", 1061}},
};

constexpr TensorType tqp_type(int planes, int column, int weights, int plane_bytes) {
    const NameAndId& entry = tqp_names[planes - 1][column];
    return {entry.name, entry.id, weights, planes * plane_bytes, TypeKind::ternary_planes, planes};
}

template <int plane_count, int weights>
struct TQP : TernaryPlanes<plane_count, weights> {
    static constexpr TensorType type = tqp_type(plane_count, std::countr_zero(weights / 32U), weights, weights / 4 + 2);
};

// Eight groups. The scale of group j in plane k is scales[k] * group_scales[8 * k + j].
template <int plane_count>
struct TQP_Q4K6 : TernaryPlanes<plane_count, 256> {
    static constexpr TensorType type = tqp_type(plane_count, 4, 256, 72);
    static constexpr int group = 32;
    static constexpr Field group_scales{.low = packed(64 * plane_count, 6)};
    static constexpr Field scales = halves_at(70 * plane_count);
};

struct TQ2_0 : TernaryPlanes<1, 256> {
    static constexpr TensorType type{"TQ2_0", 35, 256, 66};
};

// Five trits to a byte. Each trit plus one is a digit of a base-3 fraction, stored in 256ths and rounded up.
struct TQ1_0 : Ternary {
    static constexpr TensorType type{"TQ1_0", 34, 256, 54};
    static constexpr int planes = 1;
    static constexpr int group = 256;
    static constexpr int fraction_count = 52;
    static constexpr Field fractions{.low = packed(0, 8)};
    static constexpr Field scales = halves_at(52);

    struct Place {
        int byte;
        int digit;  // 0 is the most significant.
    };

    QUANTLANE_INLINE static constexpr Place place_of(int i) {
        if (i < 160) {
            return {i % 32, i / 32};
        }
        return i < 240 ? Place{32 + i % 16, (i - 160) / 16} : Place{48 + i % 4, (i - 240) / 4};
    }

    static constexpr std::array<int, 5> powers_of_three{1, 3, 9, 27, 81};

    template <class Ints>
    QUANTLANE_INLINE static Ints trit_of(Ints fraction, Ints power_of_three) {
        const Ints rest = (fraction * power_of_three) & 255;
        return ((rest + rest + rest) >> 8) - 1;
    }

    template <class Ints>
    QUANTLANE_INLINE static Ints read_trit(const Ints* words, int index) {
        const Place place = place_of(index);
        return trit_of<Ints>(read_field<fractions>(words, place.byte), in_memory<powers_of_three>[place.digit]);
    }
};

template <std::derived_from<Ternary> Format, class Ints, class Weights>
QUANTLANE_INLINE void decode_block(const Ints* words, Weights weights) {
    using Floats = FloatsFor<Ints>;
    constexpr int count = Format::type.block_weights;
    constexpr int run_length = Format::group < 32 ? Format::group : 32;
    static_assert(count % run_length == 0);
    Floats scales[Format::planes];
    QUANTLANE_KEEP_LOOP
    for (int run = 0; run < count / run_length; ++run) {
        QUANTLANE_UNROLL
        for (int plane = 0; plane < Format::planes; ++plane) {
            scales[plane] = from_half(read_field<Format::scales>(words, plane));
            if constexpr (HasGroupScales<Format>) {
                scales[plane] = scales[plane] * to_float(read_field<Format::group_scales>(words, 8 * plane + run));
            }
        }
        QUANTLANE_UNROLL
        for (int j = 0; j < run_length; ++j) {
            const int i = run_length * run + j;
            Floats sum = scales[0] * to_float(Format::read_trit(words, i));
            QUANTLANE_UNROLL
            for (int plane = 1; plane < Format::planes; ++plane) {
                sum = sum + scales[plane] * to_float(Format::read_trit(words, count * plane + i));
            }
            weights[i] = sum;
        }
    }
}

}  // namespace quantlane::blocks
