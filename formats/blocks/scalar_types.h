// Types that store each value on its own.
#pragma once

#include <cstddef>
#include <cstring>
#include <limits>

#include "formats/portable.h"
#include "formats/tensor_type.h"

namespace quantlane::blocks {

struct F32 {
    static constexpr TensorType type{"F32", 0, 1, 4, TypeKind::floating};
};

// IEEE binary16.
struct F16 {
    static constexpr TensorType type{"F16", 1, 1, 2, TypeKind::floating};
};

// The upper half of an F32.
struct BF16 {
    static constexpr TensorType type{"BF16", 30, 1, 2, TypeKind::floating};
};

template <class Value>
struct Native {
    QUANTLANE_INLINE static float decode(const std::byte* bytes) {
        Value value{};
        std::memcpy(&value, bytes, sizeof value);
        return static_cast<float>(value);
    }
};

struct F64 : Native<double> {
    static constexpr TensorType type{"F64", 28, 1, 8, TypeKind::floating};
};

// A sign, four exponent bits with bias 7, and three mantissa bits. 0x7F and 0xFF are NaN; nothing is infinite.
struct F8_E4M3 {
    static constexpr TensorType type{"F8_E4M3", 43, 1, 1, TypeKind::floating};

    QUANTLANE_INLINE static float decode(const std::byte* bytes) {
        const int byte = std::to_integer<int>(*bytes);
        const int exponent = (byte >> 3) & 15;
        const int units = exponent == 0 ? (byte & 7) << 1 : (8 + (byte & 7)) << exponent;
        const float magnitude =
            (byte & 0x7f) == 0x7f ? std::numeric_limits<float>::quiet_NaN() : static_cast<float>(units) * 0x1p-10F;
        return byte < 0x80 ? magnitude : -magnitude;
    }
};

struct I8 : Native<std::int8_t> {
    static constexpr TensorType type{"I8", 24, 1, 1, TypeKind::integer};
};

struct I16 : Native<std::int16_t> {
    static constexpr TensorType type{"I16", 25, 1, 2, TypeKind::integer};
};

struct I32 : Native<std::int32_t> {
    static constexpr TensorType type{"I32", 26, 1, 4, TypeKind::integer};
};

struct I64 : Native<std::int64_t> {
    static constexpr TensorType type{"I64", 27, 1, 8, TypeKind::integer};
};

}  // namespace quantlane::blocks
