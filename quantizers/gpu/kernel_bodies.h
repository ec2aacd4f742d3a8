// What the GPU's threads do. The searches and decoders are the CPU's, on lanes of width one.
//
// A body is a series of steps. `team.each(step)` runs a step on every thread of the team and then waits for them
// all. On the GPU that is a call and a barrier; in the tests it is a loop.
#pragma once

#include "quantizers/lanes/floats.h"
#include "quantizers/search/round_trip.h"

#include "formats/registry.h"
#include "quantizers/gpu/launch.h"

namespace quantlane::QUANTLANE_BACKEND {

using gpu::Launch;
using gpu::team_size;

// What a team's threads share. A row for each thread makes loads and stores a joint, coalesced job, and odd row
// lengths keep the threads in different memory banks.
template <class Format>
struct TeamMemory {
    static constexpr int weight_count = Format::type.block_weights;
    static constexpr int byte_count = Format::type.block_bytes;
    static constexpr int word_count = (byte_count + 3) / 4;
    static constexpr std::uint32_t idle = 0xffffffff;

    Floats weights[team_size][weight_count | 1];
    Ints words[team_size][word_count | 1];
    std::uint32_t block[team_size];
    Verdict verdicts[team_size];
};

inline constexpr std::array<float, 256> even_importance = [] {
    std::array<float, 256> ones{};
    for (float& one : ones) {
        one = 1;
    }
    return ones;
}();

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

// Calls move(row, element, place) for `count` elements of each of the team's blocks. Neighbouring threads get
// neighbouring places in global memory.
template <int count, class Format, class Team, class Move>
QUANTLANE_INLINE void move_together(const Team& team, const TeamMemory<Format>& shared, const Move& move) {
    team.each([&](int thread) {
        for (int row = 0; row < team_size; ++row) {
            if (shared.block[row] != shared.idle) {
                for (int element = thread; element < count; element += team_size) {
                    move(row, element, std::size_t{shared.block[row]} * count + element);
                }
            }
        }
    });
}

template <class Format>
QUANTLANE_INLINE std::byte& byte_of(TeamMemory<Format>& shared, int row, int byte) {
    return reinterpret_cast<std::byte*>(shared.words[row])[byte];
}

template <class Format, class Team>
QUANTLANE_INLINE void load_blocks(const Launch& launch, const Team& team, TeamMemory<Format>& shared) {
    move_together<TeamMemory<Format>::byte_count>(
        team, shared, [&](int row, int byte, std::size_t place) { byte_of(shared, row, byte) = launch.blocks[place]; });
}

// Telling the compiler of the alignment makes it one load.
QUANTLANE_INLINE Floats load_value(FloatType type, const std::byte* values, std::size_t place) {
    const std::byte* from = values + place * size_of(type);
    return type == FloatType::f32
               ? load_floats(FloatType::f32, static_cast<const std::byte*>(__builtin_assume_aligned(from, 4)))
               : load_floats(type, static_cast<const std::byte*>(__builtin_assume_aligned(from, 2)));
}

template <class Format, class Team>
QUANTLANE_INLINE void report(const Launch& launch, const Team& team, const TeamMemory<Format>& shared) {
    team.each([&](int thread) {
        if (thread == 0) {
            gpu::TeamResult total{};
            for (const Verdict& verdict : shared.verdicts) {
                total.squared_error += verdict.squared_error.raw;
                total.squared_source += verdict.squared_source.raw;
                total.failed += verdict.passed.raw ? 0 : 1;
            }
            launch.results[team.index()] = total;
        }
    });
}

template <class Format, class Team>
QUANTLANE_INLINE void weigh_body(const Launch& launch, const Team& team, TeamMemory<Format>& shared) {
    constexpr int count = TeamMemory<Format>::weight_count;
    deal_blocks(launch, team, shared);
    move_together<count>(team, shared,
                         [&](int row, int i, std::size_t place) { shared.weights[row][i] = launch.importance[place]; });
    team.each([&](int thread) {
        if (shared.block[thread] != shared.idle) {
            launch.importance_units[shared.block[thread]] = normalise_importance(shared.weights[thread], count).raw;
        }
    });
    move_together<count>(team, shared, [&](int row, int i, std::size_t place) {
        launch.importance[place] = shared.weights[row][i].raw;
    });
}

struct ThreadBlock {
    Block block;
    float unit;  // Of its importance.
};

template <class Format>
QUANTLANE_INLINE ThreadBlock block_of(const Launch& launch, const TeamMemory<Format>& shared, int thread, bool even) {
    const bool has_imatrix = launch.importance != nullptr;
    const float* importance = in_memory<even_importance>.data();
    float unit = has_imatrix ? 0.0F : 1.0F;
    if (has_imatrix && !even) {
        const std::uint64_t position = launch.first_block + shared.block[thread];
        const std::uint64_t place = position / launch.matrix_blocks * launch.row_blocks + position % launch.row_blocks;
        importance = launch.importance + place * TeamMemory<Format>::weight_count;
        unit = launch.importance_units[place];
    }
    return {{shared.weights[thread], reinterpret_cast<const Floats*>(importance), has_imatrix, launch.effort,
             launch.patterns},
            unit};
}

// Encodes, stores, and then judges the bytes that it reads back from global memory.
template <class Format, class Team, class Encoder>
QUANTLANE_INLINE void encode_blocks_body(const Launch& launch, const Team& team, TeamMemory<Format>& shared,
                                         const Encoder& encoder) {
    using Shared = TeamMemory<Format>;
    deal_blocks(launch, team, shared);
    move_together<Shared::weight_count>(team, shared, [&](int row, int i, std::size_t place) {
        shared.weights[row][i] = load_value(launch.weight_type, launch.weights, place);
    });
    team.each([&](int thread) { shared.verdicts[thread] = {0.0F, 0.0F, {shared.block[thread] == shared.idle}}; });

    bool all_passed = false;
    for (int attempt = 0; !all_passed && attempt < (launch.importance != nullptr ? 2 : 1); ++attempt) {
        team.each([&](int thread) {
            if (!shared.verdicts[thread].passed.raw) {
                for (Ints& word : shared.words[thread]) {
                    word = 0;
                }
                encoder(block_of(launch, shared, thread, attempt > 0).block, shared.words[thread]);
            }
        });
        move_together<Shared::byte_count>(team, shared, [&](int row, int byte, std::size_t place) {
            launch.blocks[place] = byte_of(shared, row, byte);
        });
        load_blocks(launch, team, shared);
        team.each([&](int thread) {
            if (!shared.verdicts[thread].passed.raw) {
                const ThreadBlock own = block_of(launch, shared, thread, attempt > 0);
                Floats decoded[Shared::weight_count];
                blocks::decode_block<Format>(shared.words[thread], decoded);
                const Verdict verdict = judge(own.block, decoded, Shared::weight_count);
                shared.verdicts[thread] = {verdict.squared_error * own.unit, verdict.squared_source * own.unit,
                                           verdict.passed};
            }
        });
        all_passed = true;
        for (const Verdict& verdict : shared.verdicts) {
            all_passed = all_passed && verdict.passed.raw;
        }
    }
    report(launch, team, shared);
}

// Calls visit(place) for the values that a thread has, where a type has no blocks.
template <class Team, class Visit>
QUANTLANE_INLINE void each_value(const Launch& launch, const Team& team, int thread, const Visit& visit) {
    constexpr std::size_t per_team = std::size_t{team_size} * gpu::values_per_thread;
    const std::size_t first = team.index() * per_team;
    for (std::size_t place = first + thread; place < first + per_team && place < launch.count; place += team_size) {
        visit(place);
    }
}

template <class Format>
inline constexpr FloatType float_type = float_type_of(Format::type);

template <class Format, class Team>
QUANTLANE_INLINE void encode_values_body(const Launch& launch, const Team& team, TeamMemory<Format>& shared) {
    team.each([&](int thread) {
        Verdict total{0.0F, 0.0F, {true}};
        each_value(launch, team, thread, [&](std::size_t place) {
            const Floats value = load_value(launch.weight_type, launch.weights, place);
            store_floats(float_type<Format>, value, launch.blocks + place * size_of(float_type<Format>));
            judge_value(value, load_value(float_type<Format>, launch.blocks, place), total);
        });
        shared.verdicts[thread] = total;
    });
    report(launch, team, shared);
}

template <class Format, class Team>
QUANTLANE_NOINLINE void decode_body(const Launch& launch, const Team& team, TeamMemory<Format>& shared) {
    auto* decoded = reinterpret_cast<float*>(launch.weights);
    if constexpr (TeamMemory<Format>::weight_count > 1) {
        deal_blocks(launch, team, shared);
        load_blocks(launch, team, shared);
        team.each([&](int thread) {
            if (shared.block[thread] != shared.idle) {
                blocks::decode_block<Format>(shared.words[thread], shared.weights[thread]);
            }
        });
        move_together<TeamMemory<Format>::weight_count>(team, shared, [&](int row, int i, std::size_t place) {
            if (launch.weight_type == FloatType::f16) {
                reinterpret_cast<std::uint16_t*>(launch.weights)[place] = to_half(shared.weights[row][i]).raw;
            } else {
                decoded[place] = shared.weights[row][i].raw;
            }
        });
    } else {
        team.each([&](int thread) {
            each_value(launch, team, thread, [&](std::size_t place) {
                if constexpr (is_float_format<Format>) {
                    decoded[place] = load_value(float_type<Format>, launch.blocks, place).raw;
                } else {
                    decoded[place] = Format::decode(launch.blocks + place * TeamMemory<Format>::byte_count);
                }
            });
        });
    }
}

// Any task for one format. `encoder` is its search, or nullptr if it has none.
template <class Format, class Team, class Encoder>
QUANTLANE_INLINE void kernel_body(const Launch& launch, const Team& team, TeamMemory<Format>& shared,
                                  const Encoder& encoder) {
    if (launch.task == gpu::Task::decode) {
        decode_body(launch, team, shared);
        return;
    }
    if constexpr (is_float_format<Format>) {
        encode_values_body(launch, team, shared);
    } else if constexpr (!std::is_null_pointer_v<Encoder>) {
        if (launch.task == gpu::Task::weigh) {
            weigh_body(launch, team, shared);
        } else {
            encode_blocks_body(launch, team, shared, encoder);
        }
    }
}

}  // namespace quantlane::QUANTLANE_BACKEND
