// Loads and stores of F32, F16 and BF16 values. Here a lane is one value.
#pragma once

#include "quantizers/lanes/lanes.h"

namespace quantlane::QUANTLANE_BACKEND {

QUANTLANE_INLINE std::size_t size_of(FloatType type) {
    return type == FloatType::f32 ? 4 : 2;
}

QUANTLANE_INLINE Floats load_floats(FloatType type, const std::byte* from) {
    if (type == FloatType::f16) {
        return load_halves(from);
    }
    return float_from_bits(type == FloatType::f32 ? load_32(from) : load_16(from) << 16);
}

// Where a lane is a block: the values in `count` of its words. Returns their end.
template <int count>
QUANTLANE_INLINE Floats* widen_words(FloatType type, const Ints* words, Floats* values) {
    if (type == FloatType::f16) {
        QUANTLANE_UNROLL
        for (int k = 0; k < count; ++k) {
            *values++ = from_half(words[k]);
            *values++ = from_half(words[k] >> 16);
        }
    } else if (type == FloatType::bf16) {
        QUANTLANE_UNROLL
        for (int k = 0; k < count; ++k) {
            *values++ = float_from_bits(words[k] << 16);
            *values++ = float_from_bits(words[k] & ~0xffff);
        }
    } else {
        QUANTLANE_UNROLL
        for (int k = 0; k < count; ++k) {
            *values++ = float_from_bits(words[k]);
        }
    }
    return values;
}

// Rounds to nearest, ties to even. A NaN may come out as anything: the round trip fails on it.
QUANTLANE_INLINE void store_floats(FloatType type, Floats values, std::byte* to) {
    const Ints bits = bits_of(values);
    if (type == FloatType::f32) {
        store_32(bits, to);
    } else {
        store_16(type == FloatType::f16 ? to_half(values) : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16, to);
    }
}

}  // namespace quantlane::QUANTLANE_BACKEND
