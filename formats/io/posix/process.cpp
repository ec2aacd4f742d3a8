#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <tuple>

#include "formats/io/os.h"

namespace quantlane::os {
namespace {

std::atomic<void (*)()> before_dying;

void die_of(int number) {
    std::signal(SIGPIPE, SIG_IGN);  // Ctrl-C also ends whatever reads standard error through a pipe.
    before_dying.load()();
    std::signal(number, SIG_DFL);
    std::raise(number);
}

}  // namespace

std::optional<std::uint64_t> file_size_limit() {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? std::optional<std::uint64_t>(limit.rlim_cur) : std::nullopt;
}

void prefer_huge_pages([[maybe_unused]] std::span<std::byte> memory) {
#ifdef MADV_HUGEPAGE
    madvise(memory.data(), memory.size(), MADV_HUGEPAGE);
#endif
}

void raise_open_file_limit() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void on_interruption(void (*last_words)()) {
    before_dying = last_words;
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU}) {
        // An ignored signal stays ignored, as nohup expects.
        struct sigaction current {};
        if (sigaction(number, nullptr, &current) == 0 && current.sa_handler == SIG_DFL) {
            std::signal(number, die_of);
        }
    }
}

void write_to_standard_error(std::string_view text) {
    if (!text.empty()) {
        std::ignore = write(STDERR_FILENO, text.data(), text.size());
    }
}

bool standard_error_is_terminal() {
    return isatty(STDERR_FILENO) != 0;
}

}  // namespace quantlane::os
