// Rounding to a format's levels, given a weight in units of the step.
#pragma once

#include "quantizers/search/block.h"

#include "formats/blocks/symmetric.h"

namespace quantlane::QUANTLANE_BACKEND {

struct Rounded {
    Floats level;
    Ints code;
};

template <int lowest_code, int highest_code>
struct EvenLevels {
    static constexpr float lowest = lowest_code;
    static constexpr float highest = highest_code;

    QUANTLANE_INLINE static Rounded nearest(Floats value) {
        const Floats level = round(clamp(value, lowest, highest));
        return {level, to_int(level)};
    }
};

template <class Format>
inline constexpr int level_count = highest_value<Format::codes> + 1;

template <class Format>
struct SortedLevels {
    blocks::LevelTable levels{};
    blocks::LevelTable codes{};
    blocks::LevelTable thresholds{};  // Entry i is halfway between levels i - 1 and i.

    constexpr SortedLevels() {
        constexpr int count = level_count<Format>;
        for (int code = 0; code < count; ++code) {
            int place = 0;
            for (int other = 0; other < count; ++other) {
                const float gap = Format::levels[code] - Format::levels[other];
                place += gap > 0 || (gap == 0 && other < code) ? 1 : 0;
            }
            levels[place] = Format::levels[code];
            codes[place] = static_cast<float>(code);
        }
        for (int i = 1; i < count; ++i) {
            thresholds[i] = (levels[i - 1] + levels[i]) / 2;
        }
    }
};

template <class Format>
inline constexpr SortedLevels<Format> sorted_levels{};

// The tables of a binary search, by the path so far. Bit d of a path is set if the value was above threshold d.
template <class Format>
struct LevelTree {
    static constexpr int depth = std::countr_zero(unsigned{level_count<Format>});

    std::array<blocks::LevelTable, depth> thresholds{};
    std::array<blocks::LevelTable, 2> levels{};  // Below and above the last threshold.
    std::array<blocks::LevelTable, 2> codes{};

    constexpr LevelTree() {
        constexpr int count = level_count<Format>;
        const SortedLevels<Format>& sorted = sorted_levels<Format>;
        for (int place = 0; place < count; ++place) {
            int path = 0;
            for (int d = 0, stride = count / 2; d < depth; ++d, stride /= 2) {
                thresholds[d][path] = sorted.thresholds[(place & -stride) | stride];
                path |= (place & stride & ~1) != 0 ? 1 << d : 0;
            }
            levels[place % 2][path] = sorted.levels[place];
            codes[place % 2][path] = sorted.codes[place];
        }
    }
};

template <class Format>
inline constexpr LevelTree<Format> level_tree{};

// Levels are whole numbers, so thresholds lie on half steps, and a value's half step settles its level.
template <class Format>
struct LevelsByHalfStep {
    static constexpr int first = 2 * static_cast<int>(sorted_levels<Format>.levels[0]);
    static constexpr int size = 2 * static_cast<int>(sorted_levels<Format>.levels[level_count<Format> - 1]) - first + 1;

    // Bytes, so that a GPU's threads meet in few cache lines.
    std::array<std::int8_t, size> levels{};
    std::array<std::int8_t, size> codes{};

    constexpr LevelsByHalfStep() {
        const SortedLevels<Format>& sorted = sorted_levels<Format>;
        for (int step = 0, place = 0; step < size; ++step) {
            while (place + 1 < level_count<Format> &&
                   2 * sorted.thresholds[place + 1] < static_cast<float>(first + step)) {
                ++place;
            }
            levels[step] = static_cast<std::int8_t>(sorted.levels[place]);
            codes[step] = static_cast<std::int8_t>(sorted.codes[place]);
        }
    }
};

template <class Format>
inline constexpr LevelsByHalfStep<Format> levels_by_half_step{};

template <class Format>
struct TableLevels {
    static constexpr float lowest = sorted_levels<Format>.levels[0];
    static constexpr float highest = sorted_levels<Format>.levels[level_count<Format> - 1];

#ifdef HWY_BASELINE_TARGETS
    // A binary search in registers. No look-up chooses among over eight, since AVX2 does that in one instruction.
    QUANTLANE_INLINE static Rounded nearest(Floats value) {
        constexpr auto& tree = level_tree<Format>;
        Mask above = tree.thresholds[0][0] < value;
        Ints path = 0;
        QUANTLANE_UNROLL
        for (int depth = 1; depth < tree.depth; ++depth) {
            path = path | select(above, Ints(1 << (depth - 1)), Ints(0));
            const blocks::LevelTable& thresholds = tree.thresholds[depth];
            above = (depth == 1 ? select(above, Floats(thresholds[1]), Floats(thresholds[0]))
                                : look_up_8(thresholds.data(), path)) < value;
        }
        return {select(above, look_up_8(tree.levels[1].data(), path), look_up_8(tree.levels[0].data(), path)),
                to_int(select(above, look_up_8(tree.codes[1].data(), path), look_up_8(tree.codes[0].data(), path)))};
    }
#else
    // A single lane pays for each look-up in memory, so it makes just one.
    QUANTLANE_INLINE static Rounded nearest(Floats value) {
        const auto& table = in_memory<levels_by_half_step<Format>>;
        const int step = static_cast<int>(std::ceil(clamp(value * 2.0F, 2 * lowest, 2 * highest).raw)) - table.first;
        return {static_cast<float>(table.levels[step]), table.codes[step]};
    }
#endif
};

template <class Format>
constexpr auto choose_levels() {
    if constexpr (blocks::HasLevelTable<Format>) {
        return TableLevels<Format>();
    } else if constexpr (requires { Format::lowest_code; }) {
        return EvenLevels<Format::lowest_code, highest_value<Format::codes>>();
    } else {
        return EvenLevels<lowest_value<Format::codes>, highest_value<Format::codes>>();
    }
}

template <class Format>
using LevelsOf = decltype(choose_levels<Format>());

// Rounds a group at one step, and offers the best step for those levels.
template <class Levels, int size>
QUANTLANE_INLINE void try_step(const Floats* weights, const Floats* importance, Floats per_step, Best<1>& best) {
    Correlation sums[2] = {{0.0F, 0.0F}, {0.0F, 0.0F}};
    QUANTLANE_UNROLL
    for (int i = 0; i < size; ++i) {
        sums[i % 2].add(weights[i], importance[i], Levels::nearest(weights[i] * per_step).level);
    }
    const Correlation total{sums[0].xq + sums[1].xq, sums[0].qq + sums[1].qq};
    const Floats step = total.best_step();
    best.offer(-(step * total.xq), {step});
}

// The squared error of a group that is rounded to the levels base + step * level.
template <class Levels, int size>
QUANTLANE_INLINE Floats rounding_error(const Floats* weights, const Floats* importance, Floats step, Floats base) {
    const Floats per_step = ratio(1.0F, step);
    const Floats minus_step = -step;
    Floats errors[2] = {0.0F, 0.0F};
    QUANTLANE_UNROLL
    for (int i = 0; i < size; ++i) {
        const Floats above = weights[i] - base;
        const Floats miss = mul_add(Levels::nearest(above * per_step).level, minus_step, above);
        errors[i % 2] = mul_add(importance[i] * miss, miss, errors[i % 2]);
    }
    return errors[0] + errors[1];
}

}  // namespace quantlane::QUANTLANE_BACKEND
