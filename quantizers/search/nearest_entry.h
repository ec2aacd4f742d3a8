// The nearest entry of a grid, found exactly, with the same operations in every lane.
//
// An entry's distance is a sum of one cost for each position, and a position has only 3 or 8 levels. So the costs of
// all half-entries are built once. Entries are grouped by their first half, and each group takes the minimum over its
// second halves. Groups share many of those minima, which the compiler computes once.
//
// Costs are integers with the levels' ranks, the key, in their low bits, so the least cost names its entry.
#pragma once

#include "quantizers/search/block.h"

#include "formats/blocks/grid.h"

namespace quantlane::QUANTLANE_BACKEND {

// What the search needs to know of a grid, all worked out by the compiler.
template <class Format>
struct GridShape {
    static constexpr int size = Format::entry_size;
    static constexpr int radix = size == 8 ? 3 : 8;  // Levels in a position.
    static constexpr int pairs = radix * radix;
    static constexpr int halves = size == 8 ? pairs * pairs : pairs;
    static constexpr int keys = halves * halves;
    static constexpr int key_bits = std::bit_width(unsigned{keys - 1});
    static constexpr int part_size = size == 8 ? 27 : 32;
    static constexpr int parts = (halves + part_size - 1) / part_size;

    std::array<std::int32_t, keys> index_of_key{};
    // For each part of the second halves, those of them that go with each first half.
    std::array<std::array<std::uint32_t, halves>, parts> partners{};

    // A key is the ranks as digits, the first position highest.
    constexpr GridShape() {
        for (int index = 0; index < blocks::grid_entries<Format>; ++index) {
            int key = 0;
            for (int position = 0; position < size; ++position) {
                key = key * radix + ((blocks::grid_ranks<Format>[index] >> (4 * position)) & 7);
            }
            index_of_key[key] = index;
            partners[key % halves / part_size][key / halves] |= 1U << (key % halves % part_size);
        }
    }
};

template <class Format>
inline constexpr GridShape<Format> grid_shape{};

// The least of the costs whose bits are set. It splits at fixed places, so that equal parts of two sets are the same
// expression.
template <std::uint32_t set, int span>
QUANTLANE_INLINE Ints least_of(const Ints* costs) {
    constexpr int lower_span = span / 2;
    constexpr std::uint32_t lower = set & ((1U << lower_span) - 1);
    constexpr std::uint32_t upper = set >> lower_span;
    if constexpr (std::has_single_bit(set)) {
        return costs[std::countr_zero(set)];
    } else if constexpr (upper == 0) {
        return least_of<lower, lower_span>(costs);
    } else if constexpr (lower == 0) {
        return least_of<upper, span - lower_span>(costs + lower_span);
    } else {
        return min(least_of<lower, lower_span>(costs), least_of<upper, span - lower_span>(costs + lower_span));
    }
}

template <class Format>
class NearestEntry {
    using Shape = GridShape<Format>;
    using EachHalf = std::make_integer_sequence<int, Shape::halves>;
    static constexpr int key_mask = (1 << Shape::key_bits) - 1;
    static constexpr int size = Shape::size;
    static constexpr int radix = Shape::radix;
    static constexpr float lowest = Format::levels[0];
    static constexpr float highest = Format::levels[radix - 1];

public:
    // Missing by one gap between levels costs this much at the most important position.
    static constexpr float resolution = 4096;

    // Scales an entry's importance for `find`.
    QUANTLANE_INLINE static void scale_importance(const Floats* importance, Floats* scaled) {
        constexpr float gap = Format::levels[1] - lowest;
        const Floats factor = ratio(resolution / (gap * gap), bounds_of<size>(importance).high);
        QUANTLANE_UNROLL
        for (int position = 0; position < size; ++position) {
            scaled[position] = importance[position] * factor;
        }
    }

    // The key of the entry that minimises the sum of importance * (target - level)^2.
    QUANTLANE_NOINLINE static Ints find(const Floats* targets, const Floats* scaled_importance) {
        Ints pair_costs[size / 2][Shape::pairs];
        int place_value = Shape::keys;
        QUANTLANE_UNROLL
        for (int pair = 0; pair < size / 2; ++pair) {
            Ints costs[2][radix];
            QUANTLANE_UNROLL
            for (int k = 0; k < 2; ++k) {
                place_value /= radix;
                cost_levels(targets[2 * pair + k], scaled_importance[2 * pair + k], place_value, costs[k]);
            }
            add_every_pair<radix>(costs[0], costs[1], pair_costs[pair]);
        }
        Ints half_costs[2][Shape::halves];
        if constexpr (size == 8) {
            add_every_pair<Shape::pairs>(pair_costs[0], pair_costs[1], half_costs[0]);
            add_every_pair<Shape::pairs>(pair_costs[2], pair_costs[3], half_costs[1]);
        }

        const Ints least =
            size == 8 ? least_from_part(half_costs[0], half_costs[1]) : least_from_part(pair_costs[0], pair_costs[1]);
        return least & key_mask;
    }

    QUANTLANE_INLINE static Ints index_of(Ints key) {
        return gather(in_memory<grid_shape<Format>>.index_of_key.data(), key);
    }

    // Reads the digits off the key as a fraction, which is much faster than a gather.
    QUANTLANE_INLINE static void levels_of(Ints key, Floats* levels) {
        constexpr int one = 1 << 28;
        Ints fraction = key * ((one + Shape::keys - 1) / Shape::keys);
        QUANTLANE_UNROLL
        for (int position = 0; position < size; ++position) {
            fraction = (fraction & (one - 1)) * radix;
            levels[position] = look_up_8(in_memory<Format::levels>.data(), fraction >> 28);
        }
    }

private:
    // Each position's cost is counted from its least possible one, and capped so that no sum overflows. The cap is
    // four gaps off at the most important position.
    QUANTLANE_INLINE static void cost_levels(Floats target, Floats importance, int place_value, Ints* costs) {
        constexpr float integers = 0x1.8p23F;  // Adding it leaves a rounded integer in a float's low bits.
        constexpr int room = (1 << (31 - Shape::key_bits)) / size;
        constexpr float bound = room - 16;
        target = clamp(target, -4 * highest, 4 * highest);
        const Floats inside = clamp(target, lowest, highest);
        const Floats linear = importance * target * -2.0F;
        const Floats constant = mul_add(mul_add(inside, importance, linear), -inside, integers - bound);
        QUANTLANE_UNROLL
        for (int rank = 0; rank < radix; ++rank) {
            const float level = in_memory<Format::levels>[rank];
            const Floats cost = min(mul_add(mul_add(importance, level, linear), level, constant), integers + bound);
            costs[rank] = (bits_of(cost) << Shape::key_bits) + rank * place_value;
        }
    }

    template <int count>
    QUANTLANE_INLINE static void add_every_pair(const Ints* first, const Ints* second, Ints* sums) {
        QUANTLANE_UNROLL
        for (int i = 0; i < count; ++i) {
            QUANTLANE_UNROLL
            for (int j = 0; j < count; ++j) {
                sums[i * count + j] = first[i] + second[j];
            }
        }
    }

    // Four running minima, so that they do not wait for each other.
    template <int part, int first>
    QUANTLANE_INLINE static void offer(const Ints* first_costs, const Ints* part_costs, Ints* least) {
        constexpr std::uint32_t partners = grid_shape<Format>.partners[part][first];
        if constexpr (partners != 0) {
            least[first % 4] =
                min(least[first % 4], first_costs[first] + least_of<partners, Shape::part_size>(part_costs));
        }
    }

    template <int part, int... firsts>
    QUANTLANE_INLINE static Ints least_with_part(const Ints* first_costs, const Ints* part_costs,
                                                 std::integer_sequence<int, firsts...> /*each_half*/) {
        const Ints none = std::numeric_limits<int>::max() - key_mask;
        Ints least[4] = {none, none, none, none};
        (offer<part, firsts>(first_costs, part_costs, least), ...);
        return min(min(least[0], least[1]), min(least[2], least[3]));
    }

    template <int part>
    QUANTLANE_NOINLINE static Ints least_with_part_apart(const Ints* first_costs, const Ints* part_costs) {
        return least_with_part<part>(first_costs, part_costs, EachHalf());
    }

    // One part of the second halves at a time, so that its costs stay in registers. For the largest grid only a call
    // keeps the compiler from mixing the parts and running out of them. A GPU has enough.
    template <int part = 0>
    QUANTLANE_INLINE static Ints least_from_part(const Ints* first_costs, const Ints* second_costs) {
        const Ints* part_costs = second_costs + part * Shape::part_size;
        Ints least;
        if constexpr ((blocks::grid_entries<Format>) > 1024 && lane_count > 1) {
            least = least_with_part_apart<part>(first_costs, part_costs);
        } else {
            least = least_with_part<part>(first_costs, part_costs, EachHalf());
        }
        if constexpr (part + 1 < Shape::parts) {
            least = min(least, least_from_part<part + 1>(first_costs, second_costs));
        }
        return least;
    }
};

}  // namespace quantlane::QUANTLANE_BACKEND
