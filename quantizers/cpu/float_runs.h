// Converts and compares runs of F32, F16 and BF16 values. Here a lane is one value.
#pragma once

#include "quantizers/lanes/floats.h"
#include "quantizers/lanes/prefetch.h"
#include "quantizers/search/round_trip.h"

namespace quantlane::QUANTLANE_BACKEND {

// Loads the vector at `first`; past `count` it holds zeros.
QUANTLANE_INLINE Floats load_floats(FloatType type, const std::byte* run, std::size_t first, std::size_t count) {
    if (first + lane_count <= count) [[likely]] {
        return load_floats(type, run + first * size_of(type));
    }
    std::byte padded[sizeof(Floats)] = {};
    std::memcpy(padded, run + first * size_of(type), (count - first) * size_of(type));
    return load_floats(type, padded);
}

template <FloatType from_type, FloatType to_type>
void convert_floats(const std::byte* from, std::byte* to, std::size_t count) {
    std::size_t first = 0;
    for (; first + lane_count <= count; first += lane_count) {
        fetch_early(from, first * size_of(from_type) + 2048);
        store_floats(to_type, load_floats(from_type, from + first * size_of(from_type)), to + first * size_of(to_type));
    }
    if (first < count) {
        std::byte padded[sizeof(Floats)];
        store_floats(to_type, load_floats(from_type, from, first, count), padded);
        std::memcpy(to + first * size_of(to_type), padded, (count - first) * size_of(to_type));
    }
}

template <FloatType source_type, FloatType stored_type>
RoundTrip compare_floats(const std::byte* source, const std::byte* stored, std::size_t count) {
    Verdict total{0.0F, 0.0F, Ints(0) == 0};
    for (std::size_t first = 0; first < count; first += lane_count) {
        // The next run comes from memory while this one, which is in the cache, is judged.
        fetch_early(source, (first + count) * size_of(source_type));
        fetch_early(stored, (first + count) * size_of(stored_type));
        judge_value(load_floats(source_type, source, first, count), load_floats(stored_type, stored, first, count),
                    total);
        if (const int lane = first_false_lane(total.passed); lane >= 0) {
            return {.failed_block = first + lane};
        }
    }
    return {sum_of_lanes(total.squared_error), sum_of_lanes(total.squared_source)};
}

// A loop for each pair of types. Testing the types for each vector would take as long as the work.
struct FloatRuns {
    void (*convert)(const std::byte* from, std::byte* to, std::size_t count);
    RoundTrip (*compare)(const std::byte* source, const std::byte* stored, std::size_t count);
};

// NOLINTBEGIN(modernize-avoid-c-style-cast): it takes the substituted enumerators for casts.
template <FloatType from, FloatType... to>
inline constexpr std::array float_runs_from{FloatRuns{&convert_floats<from, to>, &compare_floats<from, to>}...};

template <FloatType... types>
inline constexpr std::array float_runs_between{float_runs_from<types, types...>...};
// NOLINTEND(modernize-avoid-c-style-cast)

inline const FloatRuns& float_runs(const TensorType& from, const TensorType& to) {
    constexpr const auto& table = float_runs_between<FloatType::f32, FloatType::f16, FloatType::bf16>;
    return table[static_cast<std::size_t>(float_type_of(from))][static_cast<std::size_t>(float_type_of(to))];
}

}  // namespace quantlane::QUANTLANE_BACKEND
