#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

namespace quantlane {

// One for each CPU that this process may use, unless OMP_NUM_THREADS says otherwise.
int default_threads();

// Jobs from 0 to `count` - 1, and the weights that each goes through, if that is known.
struct WeighedJobs {
    std::size_t count = 0;
    std::function<std::uint64_t(std::size_t)> weights_of{};
};

// One thread's share of a range of jobs. Jobs are dealt in order, to whichever thread asks next. Neighbours of few
// weights are dealt together, so that their reads and writes can be joined.
class Jobs {
public:
    Jobs(std::atomic<std::size_t>& next, const WeighedJobs& all) : next_(&next), all_(&all) {}

    std::optional<std::size_t> take();
    [[nodiscard]] std::size_t current() const { return current_; }

private:
    [[nodiscard]] std::size_t end_of_deal(std::size_t first) const;

    std::atomic<std::size_t>* next_;
    const WeighedJobs* all_;
    std::size_t current_ = 0;
    std::size_t end_ = 0;
};

// Calls `worker` once on each thread, to take the jobs. An exception stops the dealing. That of the earliest job is
// rethrown, so the number of threads does not change which fault is reported.
void run_in_parallel(const WeighedJobs& all, int threads, const std::function<void(Jobs&)>& worker);

inline void run_in_parallel(std::size_t count, int threads, const std::function<void(Jobs&)>& worker) {
    run_in_parallel(WeighedJobs{count}, threads, worker);
}

}  // namespace quantlane
