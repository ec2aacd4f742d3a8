#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>

namespace quantlane {

// One for each CPU that this process may use, unless OMP_NUM_THREADS says otherwise.
int default_threads();

// One thread's share of a range of jobs. Jobs are dealt in order, to whichever thread asks next.
class Jobs {
public:
    Jobs(std::atomic<std::size_t>& next, std::size_t count) : next_(&next), count_(count) {}

    std::optional<std::size_t> take() {
        current_ = next_->fetch_add(1);
        return current_ < count_ ? std::optional(current_) : std::nullopt;
    }
    [[nodiscard]] std::size_t current() const { return current_; }

private:
    std::atomic<std::size_t>* next_;
    std::size_t count_;
    std::size_t current_ = 0;
};

// Calls `worker` once on each thread, to take jobs from 0 to `count` - 1. An exception stops the dealing. That of the
// earliest job is rethrown, so the number of threads does not change which fault is reported.
void run_in_parallel(std::size_t count, int threads, const std::function<void(Jobs&)>& worker);

}  // namespace quantlane
