// The lanes of one back end: Floats, Ints and Mask, in namespace quantlane::QUANTLANE_BACKEND.
//
// Each lane holds a different block and no search adds across lanes, so every back end performs the same operations
// on a block in the same order, and writes the same bytes.
//
// The build compiles each kernel file once for each back end. Everything after this header is compiled for that
// back end's instructions, up to QUANTLANE_END_KERNELS. Code that other files share must therefore be included here,
// before the switch, or the linker could pick a copy that the CPU cannot run. Lambdas do not inherit the switch.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "formats/portable.h"
#include "quantizers/cpu/kernels.h"
#include "quantizers/lanes/float_type.h"
#include "quantizers/patterns/patterns.h"

#ifdef HWY_BASELINE_TARGETS
#include <hwy/highway.h>
HWY_BEFORE_NAMESPACE();
#define QUANTLANE_END_KERNELS HWY_AFTER_NAMESPACE()
#include "quantizers/lanes/vector.h"
#else
#define QUANTLANE_END_KERNELS static_assert(true)
#include "quantizers/lanes/scalar.h"
#endif

namespace quantlane::QUANTLANE_BACKEND {

static_assert(std::endian::native == std::endian::little, "blocks are read as little-endian words");

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr int sign_bit = std::numeric_limits<int>::min();

// NaN gives `low`, so that bad input can never become a wild index. `low` must not be -0, nor `high` +0: with any
// other bounds the GPU's own minimum and maximum give the same bits, in half the time.
QUANTLANE_INLINE Floats clamp(Floats value, Floats low, Floats high) {
#ifdef __CUDACC__
    asm("{.reg .f32 t; max.f32 t, %0, %1; min.f32 %0, t, %2;} // clamp"
        : "+f"(value.raw)
        : "f"(low.raw), "f"(high.raw));
    return value;
#else
    return min(max(value, low), high);
#endif
}

// Negates `value` where the top bit of `signs` is set.
QUANTLANE_INLINE Floats flip_sign(Floats value, Ints signs) {
    return float_from_bits(bits_of(value) ^ (signs & sign_bit));
}

// A quotient that is zero where the divisor is as good as zero.
QUANTLANE_INLINE Floats ratio(Floats dividend, Floats divisor) {
    return select(0x1p-100F < abs(divisor), dividend / divisor, 0.0F);
}

QUANTLANE_INLINE Floats rounded_to_half(Floats value) {
    return from_half(to_half(value));
}

}  // namespace quantlane::QUANTLANE_BACKEND
