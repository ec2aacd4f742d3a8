// Lanes of width one, in plain C++. This file defines each operation; the vector lanes must give the same bits.
#pragma once

namespace quantlane::QUANTLANE_BACKEND {

inline constexpr int lane_count = 1;

struct Mask {
    bool raw;
};

struct Floats {
    float raw;
    Floats() = default;
    QUANTLANE_INLINE Floats(float value) : raw(value) {}
};

// 32-bit integers. Arithmetic wraps, comparisons are signed, and >> shifts zeros in.
struct Ints {
    std::uint32_t raw;
    Ints() = default;
    QUANTLANE_INLINE Ints(int value) : raw(static_cast<std::uint32_t>(value)) {}
    [[nodiscard]] QUANTLANE_INLINE int value() const { return static_cast<int>(raw); }
};

// clang-format off
QUANTLANE_INLINE Floats operator+(Floats a, Floats b) { return a.raw + b.raw; }
QUANTLANE_INLINE Floats operator-(Floats a, Floats b) { return a.raw - b.raw; }
QUANTLANE_INLINE Floats operator*(Floats a, Floats b) { return a.raw * b.raw; }
QUANTLANE_INLINE Floats operator/(Floats a, Floats b) { return a.raw / b.raw; }
QUANTLANE_INLINE Floats operator-(Floats a) { return -a.raw; }
QUANTLANE_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return std::fma(a.raw, b.raw, c.raw); }
QUANTLANE_INLINE Floats sqrt(Floats a) { return std::sqrt(a.raw); }
QUANTLANE_INLINE Floats abs(Floats a) { return std::fabs(a.raw); }
QUANTLANE_INLINE Floats round(Floats a) { return std::rint(a.raw); }  // Ties go to even.

#ifdef __CUDACC__
// Spelt out, because nvcc would turn some of these into its own minimum, which puts -0 below +0.
QUANTLANE_INLINE Floats min(Floats a, Floats b) {
    asm("{.reg .pred p; setp.lt.f32 p, %0, %1; selp.f32 %0, %0, %1, p;}" : "+f"(a.raw) : "f"(b.raw));
    return a;
}
QUANTLANE_INLINE Floats max(Floats a, Floats b) {
    asm("{.reg .pred p; setp.gt.f32 p, %0, %1; selp.f32 %0, %0, %1, p;}" : "+f"(a.raw) : "f"(b.raw));
    return a;
}
#else
QUANTLANE_INLINE Floats min(Floats a, Floats b) { return a.raw < b.raw ? a : b; }
QUANTLANE_INLINE Floats max(Floats a, Floats b) { return a.raw > b.raw ? a : b; }
#endif

QUANTLANE_INLINE Ints operator+(Ints a, Ints b) { return static_cast<int>(a.raw + b.raw); }
QUANTLANE_INLINE Ints operator-(Ints a, Ints b) { return static_cast<int>(a.raw - b.raw); }
QUANTLANE_INLINE Ints operator*(Ints a, Ints b) { return static_cast<int>(a.raw * b.raw); }
QUANTLANE_INLINE Ints operator&(Ints a, Ints b) { return a.value() & b.value(); }
QUANTLANE_INLINE Ints operator|(Ints a, Ints b) { return a.value() | b.value(); }
QUANTLANE_INLINE Ints operator^(Ints a, Ints b) { return a.value() ^ b.value(); }
QUANTLANE_INLINE Ints operator<<(Ints a, int bits) { return static_cast<int>(a.raw << bits); }
QUANTLANE_INLINE Ints operator>>(Ints a, int bits) { return static_cast<int>(a.raw >> bits); }
QUANTLANE_INLINE Ints min(Ints a, Ints b) { return a.value() < b.value() ? a : b; }
QUANTLANE_INLINE Ints max(Ints a, Ints b) { return a.value() > b.value() ? a : b; }

QUANTLANE_INLINE Mask operator<(Floats a, Floats b) { return {a.raw < b.raw}; }
QUANTLANE_INLINE Mask operator<=(Floats a, Floats b) { return {a.raw <= b.raw}; }
QUANTLANE_INLINE Mask operator<(Ints a, Ints b) { return {a.value() < b.value()}; }
QUANTLANE_INLINE Mask operator==(Ints a, Ints b) { return {a.raw == b.raw}; }
QUANTLANE_INLINE Mask operator&(Mask a, Mask b) { return {a.raw && b.raw}; }
QUANTLANE_INLINE Mask operator|(Mask a, Mask b) { return {a.raw || b.raw}; }
QUANTLANE_INLINE Floats select(Mask mask, Floats yes, Floats no) { return mask.raw ? yes : no; }
QUANTLANE_INLINE Ints select(Mask mask, Ints yes, Ints no) { return mask.raw ? yes : no; }

QUANTLANE_INLINE Floats to_float(Ints a) { return static_cast<float>(a.value()); }
QUANTLANE_INLINE Ints to_int(Floats whole_number) { return static_cast<int>(whole_number.raw); }
QUANTLANE_INLINE Floats float_from_bits(Ints bits) { return std::bit_cast<float>(bits.raw); }
QUANTLANE_INLINE Ints bits_of(Floats a) { return std::bit_cast<int>(a.raw); }

// The tables of the look-ups have 16 entries.
QUANTLANE_INLINE Floats look_up_8(const float* table, Ints index) { return table[index.raw]; }
QUANTLANE_INLINE Floats look_up_16(const float* table, Ints index) { return table[index.raw]; }
QUANTLANE_INLINE Ints gather(const std::int32_t* table, Ints index) { return table[index.raw]; }
QUANTLANE_INLINE Floats gather(const float* table, Ints index) { return table[index.raw]; }
// clang-format on

// Adds factor * row[k] to each sum. The row starts at a multiple of 16 bytes, so a GPU loads four values at once.
template <int count>
QUANTLANE_INLINE void add_multiples(Floats factor, const float* row, Floats (&sums)[count]) {
    QUANTLANE_UNROLL
    for (int first = 0; first < count; first += 4) {
#ifdef __CUDACC__
        const auto four = std::bit_cast<std::array<float, 4>>(__ldg(reinterpret_cast<const float4*>(row + first)));
#else
        const float* four = row + first;
#endif
        QUANTLANE_UNROLL
        for (int k = 0; k < 4; ++k) {
            sums[first + k] = mul_add(factor, four[k], sums[first + k]);
        }
    }
}

// The column with the least sum of factors[i] * table[rows[i]][column], where nothing is negative. The sums' last six
// bits give way to the column's number, so the first wins a tie.
QUANTLANE_INLINE Ints lightest_column(const float (*table)[64], const Ints* rows, const Floats* factors, int count) {
    constexpr int batch = 32;
    Ints least = std::numeric_limits<int>::max();
    for (int first = 0; first < 64; first += batch) {
        Floats sums[batch] = {};
        for (int i = 0; i < count; ++i) {
            add_multiples(factors[i], table[rows[i].raw] + first, sums);
        }
        QUANTLANE_UNROLL
        for (int k = 0; k < batch; ++k) {
            least = min(least, (bits_of(sums[k]) & ~63) | (first + k));
        }
    }
    return least & 63;
}

// Widens the f16 in the low 16 bits.
QUANTLANE_INLINE Floats from_half(Ints half) {
#ifdef __CUDACC__
    Floats wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide.raw) : "h"(static_cast<std::uint16_t>(half.raw)));
    return wide;
#else
    const Ints magnitude = half & 0x7fff;
    const Ints sign = (half & 0x8000) << 16;
    if (magnitude.raw < 0x400) {
        return float_from_bits(sign | bits_of(to_float(magnitude) * 0x1p-24F));
    }
    const int exponent_change = magnitude.raw < 0x7c00 ? 127 - 15 : 255 - 31;
    return float_from_bits(sign | ((magnitude << 13) + (exponent_change << 23)));
#endif
}

// Rounds to nearest with ties to even, keeps subnormals, and overflows to infinity.
QUANTLANE_INLINE Ints to_half(Floats value) {
    const Ints sign = (bits_of(value) >> 16) & 0x8000;
    const Floats magnitude = abs(value);
    if (magnitude.raw < 0x1p-14F) {
        return sign | to_int(round(magnitude * 0x1p24F));
    }
    if (magnitude.raw < 65520.0F) {
        const Ints bits = bits_of(magnitude) - ((127 - 15) << 23);
        return sign | ((bits + 0xfff + ((bits >> 13) & 1)) >> 13);
    }
    return sign | (std::isnan(value.raw) ? 0x7e00 : 0x7c00);
}

// The rest moves data in and out of lanes. Searches use none of it.

QUANTLANE_INLINE Ints load_32(const std::byte* from) {
    std::int32_t value = 0;
    std::memcpy(&value, from, sizeof value);
    return value;
}

QUANTLANE_INLINE Ints load_16(const std::byte* from) {
    std::uint16_t value = 0;
    std::memcpy(&value, from, sizeof value);
    return value;
}

QUANTLANE_INLINE Floats load_halves(const std::byte* from) {
    return from_half(load_16(from));
}

QUANTLANE_INLINE void store_32(Ints value, std::byte* to) {
    std::memcpy(to, &value.raw, sizeof value.raw);
}

QUANTLANE_INLINE void store_16(Ints value, std::byte* to) {
    const auto low = static_cast<std::uint16_t>(value.raw);
    std::memcpy(to, &low, sizeof low);
}

// Lane l of words[k] is word k of the 16 bytes at rows[l] + offset.
QUANTLANE_INLINE void load_four_words(const std::byte* const* rows, std::size_t offset, Ints* words) {
    std::memcpy(words, rows[0] + offset, 16);
}

QUANTLANE_INLINE void store_four_words(const Ints* words, std::byte* const* rows, std::size_t offset) {
    std::memcpy(rows[0] + offset, words, 16);
}

// -1 if every lane is true.
QUANTLANE_INLINE int first_false_lane(Mask mask) {
    return mask.raw ? -1 : 0;
}

QUANTLANE_INLINE float sum_of_lanes(Floats a) {
    return a.raw;
}

QUANTLANE_INLINE Ints lane_numbers() {
    return 0;
}

}  // namespace quantlane::QUANTLANE_BACKEND
