// Blocks of 4-bit floats (E2M1). A code is a sign above a magnitude. The table holds twice the E2M1 values, so
// each step is half of the stored scale.
#pragma once

#include "formats/blocks/symmetric.h"

namespace quantlane::blocks {

struct Fp4 : Symmetric {
    static constexpr LevelTable levels{
#include "codebooks/fp4.inc"
    };
};

// The scale byte e gives the step 2^(e - 128).
struct MXFP4 : Fp4 {
    static constexpr TensorType type{"MXFP4", 39, 32, 17};
    static constexpr int group = 32;
    static constexpr Field scale_bytes{.low = packed(0, 8)};
    static constexpr Field codes{.low = interleaved(1, 4, 16)};
    static constexpr int highest_scale_byte = 252;  // Above it, the large codes overflow.

    template <class Ints>
    QUANTLANE_INLINE static auto step_for(Ints byte) {
        return float_from_bits(select(byte < 2, (byte + 1) << 21, (byte - 1) << 23));
    }

    template <class Ints>
    QUANTLANE_INLINE static auto step(const Ints* words, int index) {
        return step_for(read_field<scale_bytes>(words, index));
    }
};

// Each group's scale byte is an unsigned E4M3 number. Its NaN, 0x7F, decodes as zero.
struct NVFP4 : Fp4 {
    static constexpr TensorType type{"NVFP4", 40, 64, 36};
    static constexpr int group = 16;
    static constexpr Field scale_bytes{.low = packed(0, 8)};
    static constexpr Field codes{.low = interleaved(4, 4, 8)};
    static constexpr int highest_scale_byte = 0x7e;

    template <class Ints>
    QUANTLANE_INLINE static auto step_for(Ints byte) {
        // E4M3 is an f16 with fewer bits and a bias that is smaller by 8.
        return from_half(select(byte == 0x7f, Ints(0), (byte & 0x7f) << 7)) * 128.0F;
    }

    template <class Ints>
    QUANTLANE_INLINE static auto step(const Ints* words, int index) {
        return step_for(read_field<scale_bytes>(words, index));
    }
};

}  // namespace quantlane::blocks
