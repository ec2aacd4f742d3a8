#include "formats/io/temporary_name.h"

#include <fmt/format.h>

#include <random>
#include <string>
#include <string_view>
#include <utility>

#include "formats/error.h"
#include "formats/io/os.h"

namespace quantlane {
namespace {

using NativeName = const std::filesystem::path::value_type*;

// A signal handler can neither lock nor allocate, so this list only grows.
struct LiveName {
    std::atomic<NativeName> path;
    bool worth_resuming;
    std::string shown;
    LiveName* next;
};
std::atomic<LiveName*> live_names;

std::atomic<NativeName>* add_live_name(const std::filesystem::path& path, bool worth_resuming) {
    auto* name = new LiveName{path.c_str(), worth_resuming, printable(path.string()), live_names};
    while (!live_names.compare_exchange_weak(name->next, name)) {
    }
    return &name->path;
}

void tell_of_kept_names() {
    constexpr auto tell = os::write_to_standard_error;
    constexpr int most_shown = 8;
    int kept = 0;
    for (const LiveName* name = live_names; name != nullptr; name = name->next) {
        if (name->path == nullptr || !name->worth_resuming || ++kept > most_shown) {
            continue;
        }
        if (kept == 1) {
            tell(os::standard_error_is_terminal() ? "\n" : "");  // The cursor is at the end of a progress bar.
            tell("interrupted: finished work is kept, and the same command resumes it; to give it up, delete ");
        } else {
            tell(", ");
        }
        tell(name->shown);
    }
    tell(kept > most_shown ? " and the other outputs' hidden .partial and .journal files" : "");
    tell(kept > 0 ? "\n" : "");
}

void remove_names() {
    for (const LiveName* name = live_names; name != nullptr; name = name->next) {
        if (const NativeName path = name->path; path != nullptr && !name->worth_resuming) {
            os::remove(path);
        }
    }
    tell_of_kept_names();
}

}  // namespace

TemporaryName::TemporaryName(std::filesystem::path path, bool worth_resuming)
    : path_(std::move(path)), live_name_(add_live_name(path_, worth_resuming)) {
    os::on_interruption(remove_names);
}

TemporaryName::~TemporaryName() {
    if (*live_name_ != nullptr) {
        os::remove(path_.c_str());
    }
    release();
}

std::filesystem::path TemporaryName::fresh_name_in(const std::filesystem::path& folder) {
    std::random_device random;
    return folder / fmt::format(".quantlane-{:08x}{:08x}.tmp", random(), random());
}

}  // namespace quantlane
