// Blocks of vectors from a codebook, the grid: weight = (scale * (2 * group scale + 1) * unit) * level.
//
// Each index picks `entry_size` levels. Then every 8 weights get their signs or their shift:
// - 8 bits of `signs`: bit c negates weight c.
// - 7 bits of `signs`: the same, with the eighth bit set so that the number of negated weights is even.
// - `shifts`, a bit for every `shift_group` weights: it adds 1/8 to their levels if clear, -1/8 if set.
#pragma once

#include <cstdint>

#include "formats/blocks/symmetric.h"

namespace quantlane::blocks {

struct Grid {};

template <class Format>
concept HasShifts = requires {
    Format::shifts;
};

template <class Format>
concept HasEvenSigns = (Format::signs.low.width == 7);

struct IQ2_XXS : Grid {
    static constexpr TensorType type{"IQ2_XXS", 16, 256, 66};
    static constexpr int group = 32;
    static constexpr int entry_size = 8;
    static constexpr float unit = 0.125F;
    static constexpr Field scale = halves_at(0);
    static constexpr Field indices{.low = in_records(2, 0, 8, 4, 64)};
    static constexpr Field signs{.low = in_records(6, 0, 7, 4, 64)};
    static constexpr Field group_scales{.low = in_records(6, 28, 4, 1, 64)};
    static constexpr LevelTable levels{8, 25, 43};
    static constexpr std::array<std::int8_t, 2048> grid{
#include "codebooks/iq2_xxs.inc"
    };
};

struct IQ2_XS : Grid {
    static constexpr TensorType type{"IQ2_XS", 17, 256, 74};
    static constexpr int group = 16;
    static constexpr int entry_size = 8;
    static constexpr float unit = 0.125F;
    static constexpr Field scale = halves_at(0);
    static constexpr Field indices{.low = in_records(2, 0, 9, 1, 16)};
    static constexpr Field signs{.low = in_records(2, 9, 7, 1, 16)};
    static constexpr Field group_scales{.low = packed(66, 4)};
    static constexpr LevelTable levels = IQ2_XXS::levels;
    static constexpr std::array<std::int8_t, 4096> grid{
#include "codebooks/iq2_xs.inc"
    };
};

struct IQ2_S : Grid {
    static constexpr TensorType type{"IQ2_S", 22, 256, 82};
    static constexpr int group = 16;
    static constexpr int entry_size = 8;
    static constexpr float unit = 0.125F;
    static constexpr Field scale = halves_at(0);
    static constexpr Field indices{.low = packed(2, 8), .high = packed(66, 2)};
    static constexpr Field signs{.low = packed(34, 8)};
    static constexpr Field group_scales{.low = packed(74, 4)};
    static constexpr LevelTable levels = IQ2_XXS::levels;
    static constexpr std::array<std::int8_t, 8192> grid{
#include "codebooks/iq2_s.inc"
    };
};

struct IQ3_XXS : Grid {
    static constexpr TensorType type{"IQ3_XXS", 18, 256, 98};
    static constexpr int group = 32;
    static constexpr int entry_size = 4;
    static constexpr float unit = 0.25F;
    static constexpr Field scale = halves_at(0);
    static constexpr Field indices{.low = packed(2, 8)};
    static constexpr Field signs{.low = in_records(66, 0, 7, 4, 32)};
    static constexpr Field group_scales{.low = in_records(66, 28, 4, 1, 32)};
    static constexpr LevelTable levels{4, 12, 20, 28, 36, 44, 52, 62};
    static constexpr std::array<std::int8_t, 1024> grid{
#include "codebooks/iq3_xxs.inc"
    };
};

struct IQ3_S : Grid {
    static constexpr TensorType type{"IQ3_S", 21, 256, 110};
    static constexpr int group = 32;
    static constexpr int entry_size = 4;
    static constexpr float unit = 1.0F;
    static constexpr Field scale = halves_at(0);
    static constexpr Field indices{.low = packed(2, 8), .high = packed(66, 1)};
    static constexpr Field signs{.low = packed(74, 8)};
    static constexpr Field group_scales{.low = packed(106, 4)};
    static constexpr LevelTable levels{1, 3, 5, 7, 9, 11, 13, 15};
    static constexpr std::array<std::int8_t, 2048> grid{
#include "codebooks/iq3_s.inc"
    };
};

struct Iq1 : Grid {
    static constexpr int entry_size = 8;
    static constexpr float unit = 1.0F;
    static constexpr float shift = 0.125F;
    static constexpr LevelTable levels{-1, 0, 1};
    static constexpr std::array<std::int8_t, 16384> grid{
#include "codebooks/iq1_s.inc"
    };
};

struct IQ1_S : Iq1 {
    static constexpr TensorType type{"IQ1_S", 19, 256, 50};
    static constexpr int group = 32;
    static constexpr int shift_group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field indices{.low = packed(2, 8), .high = in_records(34, 0, 3, 4, 16)};
    static constexpr Field group_scales{.low = in_records(34, 12, 3, 1, 16)};
    static constexpr Field shifts{.low = in_records(34, 15, 1, 1, 16)};
};

// The f16 scale is cut into four nibbles, lowest first.
struct IQ1_M : Iq1 {
    static constexpr TensorType type{"IQ1_M", 29, 256, 56};
    static constexpr int group = 16;
    static constexpr int shift_group = 8;
    static constexpr Field indices{.low = packed(0, 8), .high = in_records(32, 0, 3, 1, 4)};
    static constexpr Field shifts{.low = in_records(32, 3, 1, 1, 4)};
    static constexpr Field group_scales{.low = in_records(48, 0, 3, 4, 16)};
    static constexpr Field scale{.low = in_records(48, 12, 4, 1, 16)};
};

template <class Format>
inline constexpr int grid_entries = static_cast<int>(Format::grid.size()) / Format::entry_size;

// Each entry as one word: nibble c is the place of component c in `levels`.
template <class Format>
inline constexpr auto grid_ranks = [] {
    std::array<std::int32_t, grid_entries<Format>> entries{};
    for (unsigned i = 0; i < Format::grid.size(); ++i) {
        std::int32_t rank = 0;
        while (Format::levels[rank] != Format::grid[i]) {
            ++rank;
        }
        entries[i / Format::entry_size] |= rank << (4 * (i % Format::entry_size));
    }
    return entries;
}();

template <class Format>
inline constexpr int scale_pieces = 16 / Format::scale.low.width;

// 1 if an odd number of the low 8 bits are set.
template <class Ints>
QUANTLANE_INLINE Ints parity_of(Ints bits) {
    bits = bits ^ (bits >> 4);
    bits = bits ^ (bits >> 2);
    return (bits ^ (bits >> 1)) & 1;
}

// The levels of weights 8 * vector to 8 * vector + 7, with their signs or shift.
template <class Format, class Ints, class Floats>
QUANTLANE_INLINE void read_levels(const Ints* words, int vector, Floats* levels) {
    QUANTLANE_UNROLL
    for (int first = 0; first < 8; first += Format::entry_size) {
        const Ints index = read_field<Format::indices>(words, (8 * vector + first) / Format::entry_size);
        const Ints ranks = gather(in_memory<grid_ranks<Format>>.data(), index);
        QUANTLANE_UNROLL
        for (int c = 0; c < Format::entry_size; ++c) {
            levels[first + c] = look_up_8(in_memory<Format::levels>.data(), (ranks >> (4 * c)) & 7);
        }
    }
    if constexpr (HasShifts<Format>) {
        const Ints down = read_field<Format::shifts>(words, 8 * vector / Format::shift_group);
        const Floats shift = flip_sign(Floats(Format::shift), down << 31);
        QUANTLANE_UNROLL
        for (int c = 0; c < 8; ++c) {
            levels[c] = levels[c] + shift;
        }
    } else {
        Ints signs = read_field<Format::signs>(words, vector);
        if constexpr (HasEvenSigns<Format>) {
            signs = signs | (parity_of(signs) << 7);
        }
        QUANTLANE_UNROLL
        for (int c = 0; c < 8; ++c) {
            levels[c] = flip_sign(levels[c], signs << (31 - c));
        }
    }
}

// The step of a group whose group scale is 0.
template <class Format, class Ints>
QUANTLANE_INLINE auto read_unit_step(const Ints* words) {
    Ints scale_bits = 0;
    for (int piece = 0; piece < scale_pieces<Format>; ++piece) {
        scale_bits = scale_bits | (read_field<Format::scale>(words, piece) << (piece * Format::scale.low.width));
    }
    return from_half(scale_bits) * Format::unit;
}

template <std::derived_from<Grid> Format, class Ints, class Weights>
QUANTLANE_INLINE void decode_block(const Ints* words, Weights weights) {
    using Floats = FloatsFor<Ints>;
    const Floats scale = read_unit_step<Format>(words);
    QUANTLANE_KEEP_LOOP
    for (int vector = 0; vector < 32; ++vector) {
        const Ints group_scale = read_field<Format::group_scales>(words, 8 * vector / Format::group);
        const Floats step = scale * to_float((group_scale << 1) + 1);
        Floats levels[8];
        read_levels<Format>(words, vector, levels);
        QUANTLANE_UNROLL
        for (int c = 0; c < 8; ++c) {
            weights[8 * vector + c] = step * levels[c];
        }
    }
}

}  // namespace quantlane::blocks
