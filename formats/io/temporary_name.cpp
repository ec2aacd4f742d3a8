#include "formats/io/temporary_name.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "formats/error.h"

namespace quantlane {
namespace {

// A signal handler can neither lock nor allocate, so this list only grows.
struct LiveName {
    std::atomic<const char*> path;
    bool worth_resuming;
    std::string shown;
    LiveName* next;
};
std::atomic<LiveName*> live_names;

std::atomic<const char*>* add_live_name(const char* path, bool worth_resuming) {
    auto* name = new LiveName{path, worth_resuming, printable(path), live_names};
    while (!live_names.compare_exchange_weak(name->next, name)) {
    }
    return &name->path;
}

void tell(std::string_view text) {
    if (!text.empty()) {
        std::ignore = write(STDERR_FILENO, text.data(), text.size());
    }
}

void tell_of_kept_names() {
    constexpr int most_shown = 8;
    int kept = 0;
    for (const LiveName* name = live_names; name != nullptr; name = name->next) {
        if (name->path == nullptr || !name->worth_resuming || ++kept > most_shown) {
            continue;
        }
        if (kept == 1) {
            tell(isatty(STDERR_FILENO) != 0 ? "\n" : "");  // The cursor is at the end of a progress bar.
            tell("interrupted: finished work is kept, and the same command resumes it; to give it up, delete ");
        } else {
            tell(", ");
        }
        tell(name->shown);
    }
    tell(kept > most_shown ? " and the other outputs' hidden .partial and .journal files" : "");
    tell(kept > 0 ? "\n" : "");
}

void remove_names_and_die(int number) {
    for (const LiveName* name = live_names; name != nullptr; name = name->next) {
        if (const char* path = name->path; path != nullptr && !name->worth_resuming) {
            unlink(path);
        }
    }
    std::signal(SIGPIPE, SIG_IGN);  // Ctrl-C also ends whatever reads standard error through a pipe.
    tell_of_kept_names();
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

TemporaryName::TemporaryName(std::filesystem::path path, bool worth_resuming)
    : path_(std::move(path)), live_name_(add_live_name(path_.c_str(), worth_resuming)) {
    watch_signals();
}

TemporaryName::~TemporaryName() {
    if (*live_name_ != nullptr) {
        unlink(path_.c_str());
    }
    release();
}

std::filesystem::path TemporaryName::fresh_name_in(const std::filesystem::path& folder) {
    std::random_device random;
    return folder / fmt::format(".quantlane-{:08x}{:08x}.tmp", random(), random());
}

}  // namespace quantlane
