// The search for FP4 blocks. Their scales are so coarse that it tries the likely scale bytes one by one.
#pragma once

#include "quantizers/search/levels.h"

#include "formats/blocks/fp4.h"

namespace quantlane::QUANTLANE_BACKEND {

// Scale bytes to try, counted from the one that just holds the group's peak.
struct Fp4Limits {
    int first;
    int last;
};

template <class Format>
struct Fp4Search;

template <>
struct Fp4Search<blocks::MXFP4> {
    static constexpr ByEffort<Fp4Limits> limits{{-1, 0}, {-1, 0}, {-2, 1}};

    QUANTLANE_INLINE static Ints byte_at_least(Floats step) { return ((bits_of(step) + 0x7fffff) >> 23) + 1; }
};

template <>
struct Fp4Search<blocks::NVFP4> {
    static constexpr ByEffort<Fp4Limits> limits{{-1, 0}, {-2, 5}, {-4, 7}};

    QUANTLANE_INLINE static Ints byte_at_least(Floats step) { return (to_half(step * 0x1p-7F) + 0x7f) >> 7; }
};

template <std::derived_from<blocks::Fp4> Format>
QUANTLANE_FUNCTION void encode_block(const Block& block, Ints* __restrict words) {
    using Levels = LevelsOf<Format>;
    constexpr int size = Format::group;
    constexpr ByEffort<Fp4Limits> by_effort = Fp4Search<Format>::limits;
    const Fp4Limits limits = by_effort.at(block.effort);

    const Floats largest = Format::step_for(Ints(Format::highest_scale_byte)) * Levels::highest;
    // Clipping would hide weights that the format cannot hold. Zeros make the round trip fail instead.
    const Mask fits = abs(peak_of<Format::type.block_weights>(block.weights)) <= largest;

    QUANTLANE_KEEP_LOOP
    for (int g = 0; g < Format::type.block_weights / size; ++g) {
        const Floats* weights = block.weights + g * size;
        const Ints covering = Fp4Search<Format>::byte_at_least(abs(peak_of<size>(weights)) / Levels::highest);
        Best<1> best;
        for (int offset = limits.last; offset >= limits.first; --offset) {
            const Ints byte = min(max(covering + offset, 0), Format::highest_scale_byte);
            best.offer(rounding_error<Levels, size>(weights, block.importance + g * size, Format::step_for(byte), 0.0F),
                       {to_float(byte)});
        }
        const Ints byte = to_int(best.values[0]);
        write_field<Format::scale_bytes>(words, g, byte);
        const Floats per_step = select(fits, ratio(1.0F, Format::step_for(byte)), 0.0F);
        QUANTLANE_UNROLL
        for (int j = 0; j < size; ++j) {
            write_field<Format::codes>(words, g * size + j, Levels::nearest(weights[j] * per_step).code);
        }
    }
}

}  // namespace quantlane::QUANTLANE_BACKEND
