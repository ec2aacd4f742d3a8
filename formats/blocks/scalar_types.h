// Types that store each value on its own.
#pragma once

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

struct F64 {
    using Value = double;
    static constexpr TensorType type{"F64", 28, 1, 8, TypeKind::floating};
};

// A sign, four exponent bits with bias 7, and three mantissa bits. 0x7F and 0xFF are NaN; nothing is infinite.
struct F8_E4M3 {
    static constexpr TensorType type{"F8_E4M3", 43, 1, 1, TypeKind::floating};
};

struct I8 {
    using Value = std::int8_t;
    static constexpr TensorType type{"I8", 24, 1, 1, TypeKind::integer};
};

struct I16 {
    using Value = std::int16_t;
    static constexpr TensorType type{"I16", 25, 1, 2, TypeKind::integer};
};

struct I32 {
    using Value = std::int32_t;
    static constexpr TensorType type{"I32", 26, 1, 4, TypeKind::integer};
};

struct I64 {
    using Value = std::int64_t;
    static constexpr TensorType type{"I64", 27, 1, 8, TypeKind::integer};
};

}  // namespace quantlane::blocks
