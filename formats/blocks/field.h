// The vocabulary of block layouts. A layout says once where its bits are; decoding and packing both follow from it.
//
// A block is held as little-endian 32-bit words. `Ints` is any type with integer operators, so one call handles as
// many blocks as that type has lanes.
#pragma once

#include "formats/portable.h"

namespace quantlane {

// `width` bits of each element of an array. The index is split into three digits, each with a stride in bits.
struct Strip {
    int start = 0;
    int width = 0;
    int inner_count = 1;
    int inner_stride = 0;
    int middle_count = 1;
    int middle_stride = 0;
    int outer_stride = 0;
};

// Elements follow each other, from the low bits of byte `byte` up.
constexpr Strip packed(int byte, int width) {
    return {.start = 8 * byte, .width = width, .outer_stride = width};
}

// `run` elements take the low bits of `run` bytes, the next `run` elements the bits above, and so on until those
// bytes are full.
constexpr Strip interleaved(int byte, int width, int run) {
    return {8 * byte, width, run, 8, 8 / width, width, 8 * run};
}

// `count` elements follow each other from bit `bit` of byte `byte`, and again every `record_bits` bits.
constexpr Strip in_records(int byte, int bit, int width, int count, int record_bits) {
    return {8 * byte + bit, width, count, width, 1, 0, record_bits};
}

// An array of integers. An element's value is its bits, `high` above `low`, less `zero`.
struct Field {
    Strip low{};
    Strip high{};
    int zero = 0;
    bool twos_complement = false;
};

constexpr Field halves_at(int byte) {
    return {.low = packed(byte, 16)};
}

constexpr Field signed_bytes_at(int byte) {
    return {.low = packed(byte, 8), .zero = 128, .twos_complement = true};
}

template <Field field>
inline constexpr int lowest_value = -field.zero;

template <Field field>
inline constexpr int highest_value = (1 << (field.low.width + field.high.width)) - 1 - field.zero;

template <Strip strip>
QUANTLANE_INLINE constexpr unsigned bit_position(unsigned index) {
    return strip.start + index % strip.inner_count * strip.inner_stride +
           index / strip.inner_count % strip.middle_count * strip.middle_stride +
           index / (strip.inner_count * strip.middle_count) * strip.outer_stride;
}

// Elements that start at multiples of their width never cross a word.
template <Strip strip>
inline constexpr bool may_cross_words =
    32 % strip.width != 0 ||
    (strip.start | strip.inner_stride | strip.middle_stride | strip.outer_stride) % strip.width != 0;

template <Strip strip, class Ints>
QUANTLANE_INLINE Ints read_strip(const Ints* words, int index) {
    const unsigned position = bit_position<strip>(index);
    const int shift = static_cast<int>(position % 32);
    Ints bits = words[position / 32] >> shift;
    if (may_cross_words<strip> && shift + strip.width > 32) {
        bits = bits | (words[position / 32 + 1] << (32 - shift));
    }
    return bits & ((1 << strip.width) - 1);
}

template <Strip strip, class Ints>
QUANTLANE_INLINE void write_strip(Ints* words, int index, Ints bits) {
    const unsigned position = bit_position<strip>(index);
    const int shift = static_cast<int>(position % 32);
    bits = bits & ((1 << strip.width) - 1);
    words[position / 32] = words[position / 32] ^ (bits << shift);
    if (may_cross_words<strip> && shift + strip.width > 32) {
        words[position / 32 + 1] = words[position / 32 + 1] ^ (bits >> (32 - shift));
    }
}

// Four elements from a multiple of four on, each from the low bits of one byte of `bytes`.
template <Strip strip, class Ints>
QUANTLANE_INLINE void write_four(Ints* words, int index, Ints bytes) {
    if constexpr (strip.start % 32 == 0 && strip.inner_stride == 8 && strip.inner_count % 4 == 0) {
        const unsigned position = bit_position<strip>(index);
        const Ints bits = bytes & (((1 << strip.width) - 1) * 0x01010101);
        words[position / 32] = words[position / 32] ^ (bits << static_cast<int>(position % 32));
    } else {
        QUANTLANE_UNROLL
        for (int k = 0; k < 4; ++k) {
            write_strip<strip>(words, index + k, bytes >> (8 * k));
        }
    }
}

template <Field field, class Ints>
QUANTLANE_INLINE Ints read_field(const Ints* words, int index = 0) {
    Ints bits = read_strip<field.low>(words, index);
    if constexpr (field.high.width != 0) {
        bits = bits | (read_strip<field.high>(words, index) << field.low.width);
    }
    return (field.twos_complement ? bits ^ field.zero : bits) - field.zero;
}

// The element's bits must be clear beforehand. Writing the value that it holds clears them.
template <Field field, class Ints>
QUANTLANE_INLINE void write_field(Ints* words, int index, Ints value) {
    const Ints bits = field.twos_complement ? value : value + field.zero;
    write_strip<field.low>(words, index, bits);
    if constexpr (field.high.width != 0) {
        write_strip<field.high>(words, index, bits >> field.low.width);
    }
}

namespace blocks {

// Each family has a decode_block(words, weights), which assigns to weights[0], weights[1] and so on, in that order.
template <class Ints>
using FloatsFor = decltype(to_float(Ints()));

template <class Format>
concept HasGroupScales = requires {
    Format::group_scales;
};

}  // namespace blocks
}  // namespace quantlane
