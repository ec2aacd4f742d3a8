#pragma once

#include <cstdint>

#include "formats/blocks/scalar_types.h"

namespace quantlane {

// The types that encoders read.
enum class FloatType : std::uint8_t { f32, f16, bf16 };

constexpr bool is_float_type(const TensorType& type) {
    return type == blocks::F32::type || type == blocks::F16::type || type == blocks::BF16::type;
}

template <class Format>
inline constexpr bool is_float_format = is_float_type(Format::type);

constexpr FloatType float_type_of(const TensorType& type) {
    if (type == blocks::F32::type) {
        return FloatType::f32;
    }
    return type == blocks::F16::type ? FloatType::f16 : FloatType::bf16;
}

}  // namespace quantlane
