#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

namespace quantlane {

double seconds_of(const auto& job) {
    const auto start = std::chrono::steady_clock::now();
    job();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The median seconds of each job. They take turns, so that a busy moment of the machine slows them alike.
auto medians_in_turn(int runs, const auto&... jobs) {
    std::vector<std::array<double, sizeof...(jobs)>> rounds(runs);
    for (auto& round : rounds) {
        round = {seconds_of(jobs)...};
    }
    std::array<double, sizeof...(jobs)> medians{};
    for (std::size_t job = 0; job < medians.size(); ++job) {
        std::ranges::sort(rounds, {}, [&](const auto& round) { return round[job]; });
        medians[job] = rounds[rounds.size() / 2][job];
    }
    return medians;
}

double median_seconds(int runs, const auto& job) {
    return medians_in_turn(runs, job)[0];
}

}  // namespace quantlane
