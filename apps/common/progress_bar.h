#pragma once

#include <chrono>
#include <cstddef>

#include "lib/pipeline/progress.h"

namespace quantlane {

// One line on standard error, redrawn in place and erased at the end.
class ProgressBar {
public:
    ProgressBar() = default;
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    // Empty unless standard error is a terminal.
    ProgressListener listener();

private:
    using Clock = std::chrono::steady_clock;

    void update(const Progress& progress);

    Clock::time_point stage_start_;
    Clock::time_point last_drawn_;
    std::size_t drawn_columns_ = 0;
};

}  // namespace quantlane
