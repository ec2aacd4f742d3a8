#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>

namespace quantlane {

// The last two count tokens in place of weights.
enum class Stage : std::uint8_t { encoding, checking, calibrating, feeding_back, scoring };

struct Progress {
    Stage stage = Stage::encoding;
    std::uint64_t weights_done = 0;
    std::uint64_t weights = 0;
};

// Called at the start of each stage and after each slab, from any thread but never from two at once.
using ProgressListener = std::function<void(const Progress&)>;

// Counts one stage's finished weights for a listener, if there is one.
class ProgressCounter {
public:
    ProgressCounter(Stage stage, std::uint64_t weights, ProgressListener listener)
        : progress_{stage, 0, weights}, listener_(std::move(listener)) {
        add(0);
    }

    void add(std::uint64_t weights) {
        if (listener_) {
            const std::scoped_lock lock(mutex_);
            progress_.weights_done += weights;
            listener_(progress_);
        }
    }

private:
    Progress progress_;
    ProgressListener listener_;
    std::mutex mutex_;
};

}  // namespace quantlane
