// What the GPU's threads do. The searches and decoders are the CPU's, on lanes of width one.
#pragma once

#include "quantizers/gpu/team_memory.h"

#include "formats/registry.h"

namespace quantlane::QUANTLANE_BACKEND {

inline constexpr std::array<float, 256> even_importance = [] {
    std::array<float, 256> ones{};
    for (float& one : ones) {
        one = 1;
    }
    return ones;
}();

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

template <class Format, class Team, class Own>
QUANTLANE_INLINE void weigh_body(const Launch& launch, const Team& team, TeamMemory<Format>& shared, Own& own) {
    auto* importance = reinterpret_cast<std::byte*>(launch.importance);
    deal_blocks(launch, team, shared);
    load_weights(FloatType::f32, importance, team, shared, own);
    team.each([&](int thread) {
        if (shared.block[thread] != shared.idle) {
            launch.importance_units[shared.block[thread]] =
                normalise_importance(own[thread].weights, Format::type.block_weights).raw;
        }
    });
    store_weights(FloatType::f32, importance, team, shared, own);
}

struct ThreadBlock {
    Block block;
    float unit;  // Of its importance.
};

template <class Format>
QUANTLANE_INLINE ThreadBlock block_of(const Launch& launch, std::uint32_t block, const ThreadMemory<Format>& own,
                                      bool even) {
    const bool has_imatrix = launch.importance != nullptr;
    const float* importance = in_memory<even_importance>.data();
    float unit = has_imatrix ? 0.0F : 1.0F;
    if (has_imatrix && !even) {
        const std::uint64_t position = launch.first_block + block;
        const std::uint64_t place = position / launch.matrix_blocks * launch.row_blocks + position % launch.row_blocks;
        importance = launch.importance + place * Format::type.block_weights;
        unit = launch.importance_units[place];
    }
    return {{own.weights, reinterpret_cast<const Floats*>(importance), has_imatrix, launch.effort, launch.patterns},
            unit};
}

// Stands in for a decoder's array, so that decoded weights go to the judge without being stored.
struct ToJudge {
    Judge* judge;
    int index = 0;

    QUANTLANE_INLINE ToJudge operator[](int i) const { return {judge, i}; }
    QUANTLANE_INLINE ToJudge& operator=(Floats decoded) {
        judge->add(index, decoded);
        return *this;
    }
};

// Encodes, stores, and then judges the bytes that it reads back from global memory.
template <class Format, class Team, class Own, class Encoder>
QUANTLANE_INLINE void encode_blocks_body(const Launch& launch, const Team& team, TeamMemory<Format>& shared, Own& own,
                                         const Encoder& encoder) {
    deal_blocks(launch, team, shared);
    load_weights(launch.weight_type, launch.weights, team, shared, own);
    team.each([&](int thread) { shared.verdicts[thread] = {0.0F, 0.0F, {shared.block[thread] == shared.idle}}; });

    bool all_passed = false;
    for (int attempt = 0; !all_passed && attempt < (launch.importance != nullptr ? 2 : 1); ++attempt) {
        team.each([&](int thread) {
            if (!shared.verdicts[thread].passed.raw) {
                for (Ints& word : shared.words[thread]) {
                    word = 0;
                }
                encoder(block_of(launch, shared.block[thread], own[thread], attempt > 0).block, shared.words[thread]);
            }
        });
        move_blocks<Direction::out>(launch, team, shared);
        move_blocks<Direction::in>(launch, team, shared);
        team.each([&](int thread) {
            if (!shared.verdicts[thread].passed.raw) {
                const ThreadBlock source = block_of(launch, shared.block[thread], own[thread], attempt > 0);
                Judge judge(source.block);
                blocks::decode_block<Format>(shared.words[thread], ToJudge{&judge});
                const Verdict verdict = judge.verdict();
                shared.verdicts[thread] = {verdict.squared_error * source.unit, verdict.squared_source * source.unit,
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

template <class Format, class Team, class Own>
QUANTLANE_INLINE void decode_body(const Launch& launch, const Team& team, TeamMemory<Format>& shared, Own& own) {
    if constexpr (Format::type.block_weights > 1) {
        deal_blocks(launch, team, shared);
        move_blocks<Direction::in>(launch, team, shared);
        team.each([&](int thread) {
            if (shared.block[thread] != shared.idle) {
                blocks::decode_block<Format>(shared.words[thread], own[thread].weights);
            }
        });
        store_weights(launch.weight_type, launch.weights, team, shared, own);
    } else {
        auto* decoded = reinterpret_cast<float*>(launch.weights);
        team.each([&](int thread) {
            each_value(launch, team, thread, [&](std::size_t place) {
                if constexpr (is_float_format<Format>) {
                    decoded[place] = load_value(float_type<Format>, launch.blocks, place).raw;
                } else {
                    decoded[place] = Format::decode(launch.blocks + place * Format::type.block_bytes);
                }
            });
        });
    }
}

// Any task for one format. `encoder` is its search, or nullptr if it has none.
template <class Format, class Team, class Own, class Encoder>
QUANTLANE_INLINE void kernel_body(const Launch& launch, const Team& team, TeamMemory<Format>& shared, Own& own,
                                  const Encoder& encoder) {
    if (launch.task == gpu::Task::decode) {
        decode_body(launch, team, shared, own);
        return;
    }
    if constexpr (is_float_format<Format>) {
        encode_values_body(launch, team, shared);
    } else if constexpr (!std::is_null_pointer_v<Encoder>) {
        if (launch.task == gpu::Task::weigh) {
            weigh_body(launch, team, shared, own);
        } else {
            encode_blocks_body(launch, team, shared, own, encoder);
        }
    }
}

}  // namespace quantlane::QUANTLANE_BACKEND
