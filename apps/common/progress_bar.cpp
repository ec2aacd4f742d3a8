#include "apps/common/progress_bar.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>

#include "apps/common/units.h"
#include "formats/io/terminal.h"

namespace quantlane {
namespace {

constexpr std::chrono::milliseconds redraw_interval{100};
constexpr std::size_t bar_columns = 20;

std::string describe(const Progress& progress, double seconds) {
    const auto done = static_cast<double>(progress.weights_done);
    const double share = done / static_cast<double>(std::max<std::uint64_t>(progress.weights, 1));
    const std::string bar(static_cast<std::size_t>(share * bar_columns), '#');
    constexpr std::array stages{"encoding", "checking", "calibrating", "feeding back", "scoring"};
    std::string line = fmt::format("{} [{:<{}}] {:3}%", stages.at(static_cast<std::size_t>(progress.stage)), bar,
                                   bar_columns, static_cast<int>(share * 100));
    if (done > 0 && seconds > 0) {
        line += fmt::format("  {} {}/s  {} left", format_count(done / seconds),
                            progress.stage < Stage::calibrating ? "weights" : "tokens",
                            format_duration(seconds / share - seconds));
    }
    return line;
}

}  // namespace

ProgressBar::~ProgressBar() {
    if (drawn_columns_ > 0) {
        std::fprintf(stderr, "\r%*s\r", static_cast<int>(drawn_columns_), "");
    }
}

ProgressListener ProgressBar::listener() {
    if (!terminal_columns()) {
        return {};
    }
    return [this](const Progress& progress) { update(progress); };
}

void ProgressBar::update(const Progress& progress) {
    const Clock::time_point now = Clock::now();
    if (progress.weights_done == 0) {
        stage_start_ = now;
    } else if (progress.weights_done < progress.weights && now - last_drawn_ < redraw_interval) {
        return;
    }
    last_drawn_ = now;

    // Spaces cover the previous line. The last column stays free, or the terminal would wrap.
    std::string line = describe(progress, std::chrono::duration<double>(now - stage_start_).count());
    drawn_columns_ = std::min(std::max(drawn_columns_, line.size()), terminal_columns().value_or(1) - 1);
    line.resize(drawn_columns_, ' ');
    std::fprintf(stderr, "\r%s", line.c_str());
}

}  // namespace quantlane
