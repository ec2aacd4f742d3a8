// Lanes that run along a row. Except in load_8, a lane is four neighbouring bytes.
//
// Lanes are read in pieces of `piece` lanes, `stride` bytes apart, and `first` is the number of the vector's first
// lane. The scalar forms define each operation.
#pragma once

#include "quantizers/lanes/lanes.h"

namespace quantlane::QUANTLANE_BACKEND {

template <int piece>
QUANTLANE_INLINE const std::byte* piece_of(const std::byte* from, std::size_t stride, int lane) {
    return from + lane / piece * stride;
}

#ifndef HWY_BASELINE_TARGETS

QUANTLANE_INLINE Ints load_8(const std::byte* from) {
    return static_cast<int>(*from);
}

template <int piece>
QUANTLANE_INLINE Ints load_pieces(const std::byte* from, std::size_t stride, int first) {
    return load_32(piece_of<piece>(from, stride, first) + 4 * (first % piece));
}

// Every lane of a piece gets the piece's first word.
template <int piece>
QUANTLANE_INLINE Ints spread_words(const std::byte* from, std::size_t stride, int first) {
    return load_32(piece_of<piece>(from, stride, first));
}

template <int piece>
QUANTLANE_INLINE Floats spread_halves(const std::byte* from, std::size_t stride, int first) {
    return load_halves(piece_of<piece>(from, stride, first));
}

// Adds the products of each byte of small[i], which is 0 to 3, with the signed byte at that place in codes[i].
template <int count>
QUANTLANE_INLINE Ints dot_bytes(const Ints* small, const Ints* codes, Ints sum) {
    for (int i = 0; i < count; ++i) {
        for (int shift = 0; shift < 32; shift += 8) {
            sum = sum + ((small[i] >> shift) & 3) * static_cast<std::int8_t>(codes[i].raw >> shift);
        }
    }
    return sum;
}

#else

QUANTLANE_INLINE Ints load_8(const std::byte* from) {
    return hn::PromoteTo(IntTag(), load_as(hn::Rebind<std::uint8_t, IntTag>(), from));
}

template <int piece, bool spread, class Tag>
QUANTLANE_INLINE hn::Vec<Tag> join_pieces(Tag tag, const std::byte* from, std::size_t stride, int first) {
    constexpr int lanes = hn::MaxLanes(Tag());
    if constexpr (lanes > piece) {
        const hn::Half<Tag> half;
        return hn::Combine(tag, join_pieces<piece, spread>(half, from, stride, first + lanes / 2),
                           join_pieces<piece, spread>(half, from, stride, first));
    } else if constexpr (spread) {
        hn::TFromD<Tag> value = 0;
        std::memcpy(&value, piece_of<piece>(from, stride, first), sizeof value);
        return hn::Set(tag, value);
    } else {
        return load_as(tag, piece_of<piece>(from, stride, first) + 4 * (first % piece));
    }
}

template <int piece>
QUANTLANE_INLINE Ints load_pieces(const std::byte* from, std::size_t stride, int first) {
    Ints words = join_pieces<piece, false>(IntTag(), from, stride, first);
#if HWY_ARCH_X86
    asm("" : "+v"(words.raw.raw));  // Or g++ loads it again for each use, and each load crosses a cache line.
#endif
    return words;
}

template <int piece>
QUANTLANE_INLINE Ints spread_words(const std::byte* from, std::size_t stride, int first) {
    return join_pieces<piece, true>(IntTag(), from, stride, first);
}

template <int piece>
QUANTLANE_INLINE Floats spread_halves(const std::byte* from, std::size_t stride, int first) {
    return hn::PromoteTo(FloatTag(), hn::BitCast(HalfTag(), join_pieces<piece, true>(ShortTag(), from, stride, first)));
}

// Highway 1.0 has no such operation.
template <int count>
QUANTLANE_INLINE Ints dot_bytes(const Ints* small, const Ints* codes, Ints sum) {
#if HWY_TARGET == HWY_AVX3
    // VNNI. Its intrinsic cannot be called under Highway's target pragma.
    __m512i total = sum.raw.raw;
    QUANTLANE_UNROLL
    for (int i = 0; i < count; ++i) {
        asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(small[i].raw.raw), "v"(codes[i].raw.raw));
    }
    return hn::Vec<IntTag>{total};
#elif HWY_TARGET == HWY_AVX2
    __m256i pairs = _mm256_setzero_si256();
    QUANTLANE_UNROLL
    for (int i = 0; i < count; ++i) {
        pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(small[i].raw.raw, codes[i].raw.raw));
    }
    return sum + hn::Vec<IntTag>{_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))};
#else
    int16x8_t low = vdupq_n_s16(0);
    int16x8_t high = low;
    QUANTLANE_UNROLL
    for (int i = 0; i < count; ++i) {
        const int8x16_t a = vreinterpretq_s8_s32(small[i].raw.raw);
        const int8x16_t b = vreinterpretq_s8_s32(codes[i].raw.raw);
        low = vmlal_s8(low, vget_low_s8(a), vget_low_s8(b));
        high = vmlal_high_s8(high, a, b);
    }
    return hn::Vec<IntTag>(vpadalq_s16(sum.raw.raw, vpaddq_s16(low, high)));
#endif
}

#endif

}  // namespace quantlane::QUANTLANE_BACKEND
