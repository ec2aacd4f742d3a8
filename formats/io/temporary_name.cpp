#include "formats/io/temporary_name.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <utility>

namespace quantlane {
namespace {

// A signal handler can neither lock nor allocate, so this list only grows.
struct LiveName {
    std::atomic<const char*> path;
    bool worth_resuming;
    LiveName* next;
};
std::atomic<LiveName*> live_names;

std::atomic<const char*>* add_live_name(const char* path, bool worth_resuming) {
    auto* name = new LiveName{path, worth_resuming, live_names};
    while (!live_names.compare_exchange_weak(name->next, name)) {
    }
    return &name->path;
}

void remove_names_and_die(int number) {
    const bool from_keyboard = number == SIGINT || number == SIGQUIT;
    for (const LiveName* name = live_names; name != nullptr; name = name->next) {
        if (const char* path = name->path; path != nullptr && (from_keyboard || !name->worth_resuming)) {
            unlink(path);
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
