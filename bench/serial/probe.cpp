// Preloaded into a one-thread run of a g++ build, it prints the shares of the time that more threads cannot divide.
#include <dlfcn.h>
#include <sys/types.h>

#include <chrono>
#include <cstdio>

namespace {

using Clock = std::chrono::steady_clock;

struct Shares {
    Clock::time_point start = Clock::now();
    Clock::duration parallel{};
    Clock::duration writing{};  // Linux lets one thread at a time write to a file.

    ~Shares() {
        const auto percent = std::chrono::duration<double>(Clock::now() - start) / 100;
        std::printf("%.2f%% | %.1f%%\n", 100 - parallel / percent, writing / percent);
    }
} shares;

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libgomp's name.
extern "C" [[gnu::visibility("default")]] void GOMP_parallel(void (*body)(void*), void* data, unsigned threads,
                                                             unsigned flags) {
    static const auto real = reinterpret_cast<decltype(&GOMP_parallel)>(dlsym(RTLD_NEXT, __func__));
    const Clock::time_point start = Clock::now();
    real(body, data, threads, flags);
    shares.parallel += Clock::now() - start;
}

extern "C" [[gnu::visibility("default")]] ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
    static const auto real = reinterpret_cast<decltype(&pwrite)>(dlsym(RTLD_NEXT, __func__));
    const Clock::time_point start = Clock::now();
    const ssize_t written = real(file, bytes, count, offset);
    shares.writing += Clock::now() - start;
    return written;
}
