// Blocks with no offset: weight = (scale * group scale) * level.
//
// `scale` is an f16. A format without `group_scales` is one group. The level is the code's value or, where the
// format has `levels`, that entry of the table.
#pragma once

#include <array>
#include <concepts>

#include "formats/blocks/field.h"
#include "formats/tensor_type.h"

namespace quantlane::blocks {

struct Symmetric {};

template <class Format>
concept HasLevelTable = requires {
    Format::levels;
};

using LevelTable = std::array<float, 16>;

struct Q4_0 : Symmetric {
    static constexpr TensorType type{"Q4_0", 2, 32, 18};
    static constexpr int group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field codes{.low = interleaved(2, 4, 16), .zero = 8};
};

struct Q5_0 : Symmetric {
    static constexpr TensorType type{"Q5_0", 6, 32, 22};
    static constexpr int group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field codes{.low = interleaved(6, 4, 16), .high = packed(2, 1), .zero = 16};
};

struct Q8_0 : Symmetric {
    static constexpr TensorType type{"Q8_0", 8, 32, 34};
    static constexpr int group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field codes = signed_bytes_at(2);
    static constexpr int lowest_code = -127;  // Some runtimes' kernels misread -128.
};

// For activations. Bytes 2 and 3 hold the block's sum, which decoding ignores.
struct Q8_1 : Symmetric {
    static constexpr TensorType type{"Q8_1", 9, 32, 36};
    static constexpr int group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field codes = signed_bytes_at(4);
};

// For activations. The scale is an f32, and the last 32 bytes hold sums, which decoding ignores.
struct Q8_K : Symmetric {
    static constexpr TensorType type{"Q8_K", 15, 256, 292};
    static constexpr int group = 256;
    static constexpr Field codes = signed_bytes_at(4);

    template <class Ints>
    QUANTLANE_INLINE static auto step(const Ints* words, int /*group*/) {
        return float_from_bits(words[0]);
    }
};

struct Q1_0 : Symmetric {
    static constexpr TensorType type{"Q1_0", 41, 128, 18};
    static constexpr int group = 128;
    static constexpr Field scale = halves_at(0);
    static constexpr Field codes{.low = packed(2, 1)};
    static constexpr LevelTable levels{-1, 1};
};

struct Q2_0 : Symmetric {
    static constexpr TensorType type{"Q2_0", 42, 64, 18};
    static constexpr int group = 64;
    static constexpr Field scale = halves_at(0);
    static constexpr Field codes{.low = packed(2, 2), .zero = 1};
};

struct Q3_K : Symmetric {
    static constexpr TensorType type{"Q3_K", 11, 256, 110};
    static constexpr int group = 16;
    static constexpr Field codes{.low = interleaved(32, 2, 32), .high = interleaved(0, 1, 32), .zero = 4};
    static constexpr Field group_scales{.low = interleaved(96, 4, 8), .high = interleaved(104, 2, 4), .zero = 32};
    static constexpr Field scale = halves_at(108);
};

struct Q6_K : Symmetric {
    static constexpr TensorType type{"Q6_K", 14, 256, 210};
    static constexpr int group = 16;
    static constexpr Field codes{.low = interleaved(0, 4, 64), .high = interleaved(128, 2, 32), .zero = 32};
    static constexpr Field group_scales = signed_bytes_at(192);
    static constexpr Field scale = halves_at(208);
};

struct IQ4_NL : Symmetric {
    static constexpr TensorType type{"IQ4_NL", 20, 32, 18};
    static constexpr int group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field codes{.low = interleaved(2, 4, 16)};
    static constexpr LevelTable levels{
#include "codebooks/iq4.inc"
    };
};

struct IQ4_XS : Symmetric {
    static constexpr TensorType type{"IQ4_XS", 23, 256, 136};
    static constexpr int group = 32;
    static constexpr Field scale = halves_at(0);
    static constexpr Field group_scales{.low = packed(4, 4), .high = packed(2, 2), .zero = 32};
    static constexpr Field codes{.low = interleaved(8, 4, 16)};
    static constexpr LevelTable levels = IQ4_NL::levels;
};

// What one level is worth in a group. A format whose scale is no f16 has a `step` of its own.
template <class Format, class Ints>
QUANTLANE_INLINE auto step_of(const Ints* words, int group) {
    if constexpr (requires { Format::step(words, group); }) {
        return Format::step(words, group);
    } else if constexpr (HasGroupScales<Format>) {
        return from_half(read_field<Format::scale>(words)) * to_float(read_field<Format::group_scales>(words, group));
    } else {
        return from_half(read_field<Format::scale>(words));
    }
}

template <std::derived_from<Symmetric> Format, class Ints, class Weights>
QUANTLANE_INLINE void decode_block(const Ints* words, Weights weights) {
    using Floats = FloatsFor<Ints>;
    QUANTLANE_KEEP_LOOP
    for (int group = 0; group < Format::type.block_weights / Format::group; ++group) {
        const Floats step = step_of<Format>(words, group);
        QUANTLANE_UNROLL
        for (int j = 0; j < Format::group; ++j) {
            const int i = group * Format::group + j;
            const Ints code = read_field<Format::codes>(words, i);
            if constexpr (HasLevelTable<Format>) {
                weights[i] = step * look_up_16(in_memory<Format::levels>.data(), code);
            } else {
                weights[i] = step * to_float(code);
            }
        }
    }
}

}  // namespace quantlane::blocks
