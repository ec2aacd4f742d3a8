#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace quantlane {

template <class Job>
double median_seconds(int runs, const Job& job) {
    std::vector<double> times(runs);
    for (double& time : times) {
        const auto start = std::chrono::steady_clock::now();
        job();
        time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

}  // namespace quantlane
