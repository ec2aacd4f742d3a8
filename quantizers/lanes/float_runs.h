// Conversions between runs of F32, F16 and BF16 values. Here a lane is one value.
#pragma once

#include "quantizers/lanes/lanes.h"

#include "formats/blocks/scalar_types.h"

namespace quantlane::QUANTLANE_BACKEND {

enum class FloatType : std::uint8_t { f32, f16, bf16 };

QUANTLANE_INLINE FloatType float_type_of(const TensorType& type) {
    if (type.id == blocks::F32::type.id) {
        return FloatType::f32;
    }
    return type.id == blocks::F16::type.id ? FloatType::f16 : FloatType::bf16;
}

QUANTLANE_INLINE std::size_t size_of(FloatType type) {
    return type == FloatType::f32 ? 4 : 2;
}

QUANTLANE_INLINE Floats load_floats(FloatType type, const std::byte* from) {
    if (type == FloatType::f16) {
        return load_halves(from);
    }
    return float_from_bits(type == FloatType::f32 ? load_32(from) : load_16(from) << 16);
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

// Loads the vector at `first`; past `count` it holds zeros.
QUANTLANE_INLINE Floats load_floats(FloatType type, const std::byte* run, std::size_t first, std::size_t count) {
    if (first + lane_count <= count) [[likely]] {
        return load_floats(type, run + first * size_of(type));
    }
    std::byte padded[sizeof(Floats)] = {};
    std::memcpy(padded, run + first * size_of(type), (count - first) * size_of(type));
    return load_floats(type, padded);
}

QUANTLANE_INLINE void convert_floats(FloatType from_type, const std::byte* from, FloatType to_type, std::byte* to,
                                     std::size_t count) {
    std::size_t first = 0;
    for (; first + lane_count <= count; first += lane_count) {
        store_floats(to_type, load_floats(from_type, from + first * size_of(from_type)), to + first * size_of(to_type));
    }
    if (first < count) {
        std::byte padded[sizeof(Floats)];
        store_floats(to_type, load_floats(from_type, from, first, count), padded);
        std::memcpy(to + first * size_of(to_type), padded, (count - first) * size_of(to_type));
    }
}

QUANTLANE_INLINE RoundTrip compare_floats(FloatType source_type, const std::byte* source, FloatType stored_type,
                                          const std::byte* stored, std::size_t count) {
    constexpr float largest_summed = 0x1p40F;  // Masks hold huge values, which must not overflow the report.
    Floats errors = 0.0F;
    Floats squares = 0.0F;
    for (std::size_t first = 0; first < count; first += lane_count) {
        const Floats value = load_floats(source_type, source, first, count);
        const Floats miss = abs(load_floats(stored_type, stored, first, count) - value);
        if (const int lane = first_false_lane((miss <= abs(value)) & (miss < infinity)); lane >= 0) {
            return {.failed_block = first + lane};
        }
        const Floats size = min(abs(value), largest_summed);
        errors = mul_add(min(miss, size), min(miss, size), errors);
        squares = mul_add(size, size, squares);
    }
    return {sum_of_lanes(errors), sum_of_lanes(squares)};
}

}  // namespace quantlane::QUANTLANE_BACKEND
