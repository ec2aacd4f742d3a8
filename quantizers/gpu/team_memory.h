// How a team moves its blocks between global memory and its threads.
//
// A body is a series of steps. `team.each(step)` runs a step on every thread of the team and then waits for them
// all. On the GPU that is a call and a barrier; in the tests it is a loop.
#pragma once

#include "quantizers/lanes/floats.h"
#include "quantizers/search/round_trip.h"

#include "quantizers/gpu/launch.h"

namespace quantlane::QUANTLANE_BACKEND {

using gpu::Launch;
using gpu::team_size;

// Weights pass through shared memory this many words at a time. Kept there whole, they would leave room for too few
// teams to hide each other's waits.
template <class Format>
inline constexpr int run_words = std::min(team_size, Format::type.block_weights / 2);

// What a team's threads share. A row for each thread makes loads and stores a joint, coalesced job, and odd row
// lengths keep the threads in different memory banks.
template <class Format>
struct TeamMemory {
    static constexpr int word_count = (Format::type.block_bytes + 3) / 4;
    static constexpr std::uint32_t idle = 0xffffffff;

    Ints words[team_size][std::max(word_count, run_words<Format>) | 1];
    std::uint32_t block[team_size];
    Verdict verdicts[team_size];
};

// What one thread keeps from step to step. `own[thread]` gives it.
template <class Format>
struct ThreadMemory {
    alignas(16) Floats weights[Format::type.block_weights];
};

// Neighbouring threads take the same column of neighbouring rows, so that they read the same importance.
template <class Format, class Team>
QUANTLANE_INLINE void deal_blocks(const Launch& launch, const Team& team, TeamMemory<Format>& shared) {
    team.each([&](int thread) {
        const std::uint32_t rows = gpu::divide_up(launch.count, launch.row_blocks);
        const std::uint32_t place = team.index() * team_size + thread;
        const std::uint32_t block = place % rows * launch.row_blocks + place / rows;
        shared.block[thread] = place / rows < launch.row_blocks && block < launch.count ? block : shared.idle;
    });
}

// Telling the compiler of the alignment makes it one load and one store.
template <class Unit>
QUANTLANE_INLINE void copy_unit(const void* from, void* to) {
    std::memcpy(__builtin_assume_aligned(to, sizeof(Unit)), __builtin_assume_aligned(from, sizeof(Unit)), sizeof(Unit));
}

enum class Direction : std::uint8_t { in, out };

// Moves the first `bytes` of each row from or to `global + block * stride`. Neighbouring threads get neighbouring
// places, and each has a batch of loads under way at once.
template <Direction direction, int bytes, class Format, class Team>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): most branches are on the template's direction.
QUANTLANE_INLINE void move_together(const Team& team, TeamMemory<Format>& shared, std::byte* global,
                                    std::size_t stride) {
    using Unit = std::conditional_t<bytes % 4 == 0, std::uint32_t,
                                    std::conditional_t<bytes % 2 == 0, std::uint16_t, std::uint8_t>>;
    constexpr int batch = 16;
    team.each([&](int thread) {
        for (std::size_t offset = thread * sizeof(Unit); offset < bytes; offset += team_size * sizeof(Unit)) {
            QUANTLANE_KEEP_LOOP
            for (int first = 0; first < team_size; first += batch) {
                std::byte* places[batch];
                Unit held[batch] = {};
                QUANTLANE_UNROLL
                for (int k = 0; k < batch; ++k) {
                    const std::uint32_t block = shared.block[first + k];
                    places[k] = global + (block == shared.idle ? 0 : block) * stride + offset;
                    if (direction == Direction::in) {
                        copy_unit<Unit>(places[k], &held[k]);
                    }
                }
                QUANTLANE_UNROLL
                for (int k = 0; k < batch; ++k) {
                    std::byte* in_row = reinterpret_cast<std::byte*>(shared.words[first + k]) + offset;
                    if (direction == Direction::in) {
                        copy_unit<Unit>(&held[k], in_row);
                    } else if (shared.block[first + k] != shared.idle) {
                        copy_unit<Unit>(in_row, places[k]);
                    }
                }
            }
        }
    });
}

template <Direction direction, class Format, class Team>
QUANTLANE_INLINE void move_blocks(const Launch& launch, const Team& team, TeamMemory<Format>& shared) {
    move_together<direction, Format::type.block_bytes>(team, shared, launch.blocks, Format::type.block_bytes);
}

template <class Format, class Team, class Own>
QUANTLANE_INLINE void load_weights(FloatType type, std::byte* values, const Team& team, TeamMemory<Format>& shared,
                                   Own& own) {
    const std::size_t bytes = Format::type.block_weights * size_of(type);
    for (std::size_t offset = 0; offset < bytes; offset += 4 * run_words<Format>) {
        move_together<Direction::in, 4 * run_words<Format>>(team, shared, values + offset, bytes);
        team.each([&](int thread) {
            widen_words<run_words<Format>>(type, shared.words[thread], own[thread].weights + offset / size_of(type));
        });
    }
}

// `type` is F32 or F16.
template <class Format, class Team, class Own>
QUANTLANE_INLINE void store_weights(FloatType type, std::byte* values, const Team& team, TeamMemory<Format>& shared,
                                    Own& own) {
    const std::size_t bytes = Format::type.block_weights * size_of(type);
    for (std::size_t offset = 0; offset < bytes; offset += 4 * run_words<Format>) {
        team.each([&](int thread) {
            const Floats* run = own[thread].weights + offset / size_of(type);
            for (int word = 0; word < run_words<Format>; ++word) {
                shared.words[thread][word] = type == FloatType::f32
                                                 ? bits_of(run[word])
                                                 : to_half(run[2 * word]) | (to_half(run[2 * word + 1]) << 16);
            }
        });
        move_together<Direction::out, 4 * run_words<Format>>(team, shared, values + offset, bytes);
    }
}

}  // namespace quantlane::QUANTLANE_BACKEND
