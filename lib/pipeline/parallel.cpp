#include "lib/pipeline/parallel.h"

#include <omp.h>

#include <algorithm>
#include <exception>
#include <mutex>

namespace quantlane {

int default_threads() {
    return omp_get_max_threads();
}

void run_in_parallel(std::size_t count, int threads, const std::function<void(Jobs&)>& worker) {
    std::atomic<std::size_t> next = 0;
    std::mutex failure_mutex;
    std::exception_ptr failure;
    std::size_t failed_job = 0;

    threads = static_cast<int>(std::clamp<std::size_t>(count, 1, threads));
#pragma omp parallel num_threads(threads)
    {
        Jobs jobs(next, count);
        try {
            worker(jobs);
        } catch (...) {
            next = count;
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
