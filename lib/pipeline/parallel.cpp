#include "lib/pipeline/parallel.h"

#include <omp.h>

#include <algorithm>
#include <exception>
#include <mutex>

#include "formats/io/cpus.h"

namespace quantlane {
namespace {

// In a virtual machine, Linux can leave new threads on their parent's CPU for longer than a small job takes, while
// the parent spins there, waiting for them. libgomp hardly spins if there are more threads than CPUs.
void start_threads_without_spinning(int threads, int first_cpu) {
    static std::atomic_flag started;
    if (threads > 1 && !started.test_and_set() && threads == omp_get_num_procs()) {
#pragma omp parallel num_threads(threads + 1)
        move_to_cpu(first_cpu, omp_get_thread_num());
    }
}

}  // namespace

int default_threads() {
    return omp_get_max_threads();
}

std::optional<std::size_t> Jobs::take() {
    if (++current_ >= end_) {
        current_ = *next_;
        do {
            end_ = end_of_deal(current_);
        } while (!next_->compare_exchange_weak(current_, end_));
    }
    return current_ < all_->count ? std::optional(current_) : std::nullopt;
}

std::size_t Jobs::end_of_deal(std::size_t first) const {
    constexpr std::uint64_t few_weights = 1 << 14;
    constexpr std::uint64_t enough_weights = 1 << 19;
    constexpr std::size_t most_jobs = 256;
    if (!all_->weights_of) {
        return first + 1;
    }
    std::size_t end = first;
    for (std::uint64_t dealt = 0; end < std::min(all_->count, first + most_jobs) && dealt < enough_weights; ++end) {
        const std::uint64_t weights = all_->weights_of(end);
        if (weights > few_weights) {
            break;
        }
        dealt += weights;
    }
    return std::max(end, first + 1);
}

void run_in_parallel(const WeighedJobs& all, int threads, const std::function<void(Jobs&)>& worker) {
    std::atomic<std::size_t> next = 0;
    std::mutex failure_mutex;
    std::exception_ptr failure;
    std::size_t failed_job = 0;

    threads = static_cast<int>(std::clamp<std::size_t>(all.count, 1, threads));
    const int first_cpu = current_cpu();
    start_threads_without_spinning(threads, first_cpu);
#pragma omp parallel num_threads(threads)
    {
        move_to_cpu(first_cpu, omp_get_thread_num());
        Jobs jobs(next, all);
        try {
            worker(jobs);
        } catch (...) {
            next = all.count;
            const std::scoped_lock lock(failure_mutex);
            if (!failure || jobs.current() < failed_job) {
                failure = std::current_exception();
                failed_job = jobs.current();
            }
        }
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

}  // namespace quantlane
