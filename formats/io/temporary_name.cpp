#include "formats/io/temporary_name.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <random>
#include <stdexcept>

namespace quantlane {
namespace {

// A signal handler can neither lock nor allocate.
std::array<std::atomic<const char*>, 64> live_names;

bool replace_live_name(const char* from, const char* to) {
    return std::ranges::any_of(live_names, [&](std::atomic<const char*>& slot) {
        const char* expected = from;
        return slot.compare_exchange_strong(expected, to);
    });
}

void remove_names_and_die(int number) {
    for (const char* name : live_names) {
        if (name != nullptr) {
            unlink(name);
        }
    }
    std::signal(number, SIG_DFL);
    std::raise(number);
}

void watch_signals() {
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU}) {
        // An ignored signal stays ignored, as nohup expects.
        struct sigaction current {};
        if (sigaction(number, nullptr, &current) == 0 && current.sa_handler == SIG_DFL) {
            std::signal(number, remove_names_and_die);
        }
    }
}

}  // namespace

TemporaryName::TemporaryName(const std::filesystem::path& folder) {
    std::random_device random;
    path_ = folder / fmt::format(".quantlane-{:08x}{:08x}.tmp", random(), random());
    if (!replace_live_name(nullptr, path_.c_str())) {
        throw std::length_error("too many temporary files at once");
    }
    watch_signals();
}

TemporaryName::~TemporaryName() {
    unlink(path_.c_str());
    replace_live_name(path_.c_str(), nullptr);
}

}  // namespace quantlane
