#include "lib/pipeline/parallel.h"

#include <omp.h>

#include <algorithm>
#include <exception>
#include <mutex>

#include "formats/io/cpus.h"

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
    const int first_cpu = current_cpu();
#pragma omp parallel num_threads(threads)
    {
        // In a virtual machine, Linux can leave new threads on their parent's CPU for longer than a small job takes.
        move_to_cpu(first_cpu, omp_get_thread_num());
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
