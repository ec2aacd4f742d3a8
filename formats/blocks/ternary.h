// Sums of ternary planes: weight = scale[0] * trit[0] + scale[1] * trit[1] + ..., added in that order.
// A trit is -1, 0 or 1, and the scales are independent f16 numbers.
#pragma once

#include <array>
#include <concepts>

#include "formats/blocks/field.h"
#include "formats/tensor_type.h"

namespace quantlane::blocks {

struct Ternary {};

// The planes, 64 bytes each, then their scales. Trit i of plane k is element 256 * k + i; code 3 is invalid.
template <int plane_count>
struct TernaryPlanes : Ternary {
    static constexpr int planes = plane_count;
    static constexpr Field trits{.low = interleaved(0, 2, 32), .zero = 1};
    static constexpr Field scales = halves_at(64 * planes);

    template <class Ints>
    QUANTLANE_INLINE static Ints read_trit(const Ints* words, int index) {
        return read_field<trits>(words, index);
    }
};

struct TQ1P : TernaryPlanes<1> {
    static constexpr TensorType type{"TQ1P", 44, 256, 66, TypeKind::ternary_planes};
};

struct TQ2P : TernaryPlanes<2> {
    static constexpr TensorType type{"TQ2P", 42, 256, 132, TypeKind::ternary_planes};
};

struct TQ3P : TernaryPlanes<3> {
    static constexpr TensorType type{"TQ3P", 43, 256, 198, TypeKind::ternary_planes};
};

struct TQ4P : TernaryPlanes<4> {
    static constexpr TensorType type{"TQ4P", 45, 256, 264, TypeKind::ternary_planes};
};

struct TQ2_0 : TernaryPlanes<1> {
    static constexpr TensorType type{"TQ2_0", 35, 256, 66};
};

// Five trits to a byte. Each trit plus one is a digit of a base-3 fraction, stored in 256ths and rounded up.
struct TQ1_0 : Ternary {
    static constexpr TensorType type{"TQ1_0", 34, 256, 54};
    static constexpr int planes = 1;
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
    QUANTLANE_INLINE static Ints read_trit(const Ints* words, int index) {
        const Place place = place_of(index);
        const Ints rest = (read_field<fractions>(words, place.byte) * in_memory<powers_of_three>[place.digit]) & 255;
        return ((rest + rest + rest) >> 8) - 1;
    }
};

template <std::derived_from<Ternary> Format, class Ints, class Floats>
QUANTLANE_INLINE void decode_block(const Ints* words, Floats* weights) {
    Floats scales[Format::planes];
    for (int plane = 0; plane < Format::planes; ++plane) {
        scales[plane] = from_half(read_field<Format::scales>(words, plane));
    }
    for (int run = 0; run < 8; ++run) {
        QUANTLANE_UNROLL
        for (int j = 0; j < 32; ++j) {
            const int i = 32 * run + j;
            Floats sum = scales[0] * to_float(Format::read_trit(words, i));
            QUANTLANE_UNROLL
            for (int plane = 1; plane < Format::planes; ++plane) {
                sum = sum + scales[plane] * to_float(Format::read_trit(words, 256 * plane + i));
            }
            weights[i] = sum;
        }
    }
}

}  // namespace quantlane::blocks
