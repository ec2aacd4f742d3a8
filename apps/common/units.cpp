#include "apps/common/units.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace quantlane {
namespace {

std::string scaled(double value, double step, const std::array<std::string_view, 5>& units) {
    std::size_t unit = 0;
    for (; value >= step && unit + 1 < units.size(); ++unit) {
        value /= step;
    }
    return fmt::format("{:.{}f}{}", value, unit == 0 ? 0 : 1, units[unit]);
}

}  // namespace

std::string format_bytes(std::uint64_t bytes) {
    return scaled(static_cast<double>(bytes), 1024, {" B", " KiB", " MiB", " GiB", " TiB"});
}

std::string format_count(double count) {
    return scaled(count, 1000, {"", " k", " M", " G", " T"});
}

std::string format_duration(double seconds) {
    if (seconds < 60) {
        return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
    }
    const auto whole = static_cast<std::uint64_t>(seconds);
    return fmt::format("{} min {:02} s", whole / 60, whole % 60);
}

std::string format_plural(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_shape(std::span<const std::uint64_t> shape) {
    return shape.empty() ? "1" : fmt::format("{}", fmt::join(shape, " x "));
}

}  // namespace quantlane
