// Blocks with an offset. `scale` and `offset` are f16.
//
// One group:  weight = scale * code + offset.
// K types:    weight = (scale * group scale) * code - offset * group offset.
#pragma once

#include "formats/blocks/symmetric.h"

namespace quantlane::blocks {

struct Affine {};

struct Q4_1 : Affine {
    static constexpr TensorType type{"Q4_1", 3, 32, 20};
    static constexpr int group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field offset = halves_at(2);
    static constexpr Field codes{.low = interleaved(4, 4, 16)};
};

struct Q5_1 : Affine {
    static constexpr TensorType type{"Q5_1", 7, 32, 24};
    static constexpr int group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field offset = halves_at(2);
    static constexpr Field codes{.low = interleaved(8, 4, 16), .high = packed(4, 1)};
};

struct Q2_K : Affine {
    static constexpr TensorType type{"Q2_K", 10, 256, 84};
    static constexpr int group = 16;
    static constexpr Field group_scales{.low = in_records(0, 0, 4, 1, 8)};
    static constexpr Field group_offsets{.low = in_records(0, 4, 4, 1, 8)};
    static constexpr Field codes{.low = interleaved(16, 2, 32)};
    static constexpr Field scale = halves_at(80);
    static constexpr Field offset = halves_at(82);
};

// Groups 0 to 3 have their bits in four bytes from bit `bit` of byte `byte`; groups 4 to 7 are `stride` bits on.
constexpr Strip in_two_fours(int byte, int bit, int width, int stride) {
    return {8 * byte + bit, width, 4, 8, 1, 0, stride};
}

struct Q4_K : Affine {
    static constexpr TensorType type{"Q4_K", 12, 256, 144};
    static constexpr int group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field offset = halves_at(2);
    static constexpr Field group_scales{.low = in_two_fours(4, 0, 4, 64), .high = in_two_fours(4, 4, 2, 2)};
    static constexpr Field group_offsets{.low = in_two_fours(8, 0, 4, 36), .high = in_two_fours(8, 4, 2, 2)};
    static constexpr Field codes{.low = interleaved(16, 4, 32)};
};

// The first 16 bytes are Q4_K's.
struct Q5_K : Q4_K {
    static constexpr TensorType type{"Q5_K", 13, 256, 176};
    static constexpr Field codes{.low = interleaved(48, 4, 32), .high = interleaved(16, 1, 32)};
};

template <std::derived_from<Affine> Format, class Ints, class Weights>
QUANTLANE_INLINE void decode_block(const Ints* words, Weights weights) {
    using Floats = FloatsFor<Ints>;
    const Floats offset = from_half(read_field<Format::offset>(words));
    QUANTLANE_KEEP_LOOP
    for (int group = 0; group < Format::type.block_weights / Format::group; ++group) {
        const Floats step = step_of<Format>(words, group);
        Floats base = offset;
        if constexpr (HasGroupScales<Format>) {
            base = -(offset * to_float(read_field<Format::group_offsets>(words, group)));
        }
        QUANTLANE_UNROLL
        for (int j = 0; j < Format::group; ++j) {
            const int i = group * Format::group + j;
            weights[i] = step * to_float(read_field<Format::codes>(words, i)) + base;
        }
    }
}

}  // namespace quantlane::blocks
