#include "apps/common/parse_size.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "apps/common/program.h"
#include "lib/common/text.h"

namespace quantlane {
namespace {

std::optional<double> bytes_in_unit(std::string_view spelling, double kilo) {
    std::string unit = lower_case(spelling);
    std::erase(unit, ' ');
    if (unit.ends_with('b')) {
        unit.pop_back();
    }
    if (unit.empty()) {
        return 1;
    }
    const std::size_t prefix = std::string_view("kmgt").find(unit[0]);
    const bool is_binary = unit.substr(1) == "i";
    if (prefix == std::string_view::npos || (unit.size() > 1 && !is_binary)) {
        return std::nullopt;
    }
    return std::pow(is_binary ? 1024.0 : kilo, static_cast<double>(prefix + 1));
}

}  // namespace

std::uint64_t parse_size(std::string_view text, std::string_view option, double kilo) {
    constexpr double largest = 0x1p62;
    double number = 0;
    const char* const end = text.data() + text.size();
    const char* const unit = std::from_chars(text.data(), end, number, std::chars_format::fixed).ptr;
    const double bytes = std::round(number * bytes_in_unit({unit, end}, kilo).value_or(0));
    if (std::isnan(bytes) || bytes < 1 || bytes > largest) {
        throw UsageError(
            option, fmt::format("\"{}\" is not a size", text),
            fmt::format("give a size such as 500M or 1.5G (powers of {}), or 256MiB (powers of 1024)", kilo));
    }
    return static_cast<std::uint64_t>(bytes);
}

}  // namespace quantlane
