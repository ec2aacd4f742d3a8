#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "lib/pipeline/progress.h"

namespace quantlane::model {

// Progress in tokens, where each token has to take several steps, such as layers.
class PassProgress {
public:
    PassProgress(Stage stage, std::size_t tokens, std::size_t steps, ProgressListener listener)
        : counter_(stage, tokens, std::move(listener)), steps_(steps) {}

    // These tokens have taken one more step.
    void add(std::size_t tokens) {
        counter_.add((done_ + tokens) / steps_ - done_ / steps_);
        done_ += tokens;
    }

private:
    ProgressCounter counter_;
    std::uint64_t steps_;
    std::uint64_t done_ = 0;
};

}  // namespace quantlane::model
