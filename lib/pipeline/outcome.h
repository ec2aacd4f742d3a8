#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>

#include "formats/error.h"

namespace quantlane {

// Whether an output has failed. Threads share it. Of several faults it keeps the one at the earliest position in
// the work, so the number of threads does not change which is reported.
class Outcome {
public:
    void fail_at(std::uint64_t position, const Error& error) {
        const std::scoped_lock lock(mutex_);
        if (position < failed_at_) {
            failed_at_ = position;
            failure_ = error;
        }
    }
    [[nodiscard]] bool is_sound_at(std::uint64_t position) const { return position < failed_at_; }

    // Runs `step` unless the output has failed by then. An Error fails it.
    void attempt(std::uint64_t position, const auto& step) {
        try {
            if (is_sound_at(position)) {
                step();
            }
        } catch (const Error& error) {
            fail_at(position, error);
        }
    }
    void attempt(const auto& step) { attempt(never - 1, step); }

    // Not while threads are at work.
    [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

private:
    static constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

    std::atomic<std::uint64_t> failed_at_ = never;
    std::optional<Error> failure_;
    std::mutex mutex_;
};

}  // namespace quantlane
