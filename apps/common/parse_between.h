#pragma once

#include <fmt/format.h>

#include <cmath>
#include <string_view>
#include <type_traits>

#include "apps/common/program.h"
#include "lib/common/text.h"

namespace quantlane {

// An option's value as a decimal number. Anything else, or one outside the limits, is a UsageError.
template <class Number>
Number parse_between(std::string_view text, Number least, Number most, std::string_view option) {
    const auto number = parse_number<Number>(text);
    if (number && std::isfinite(*number) && *number >= least && *number <= most) {
        return *number;
    }
    const std::string wanted = std::is_integral_v<Number> ? "a whole number" : "a finite number";
    const std::string limits =
        std::isinf(most) ? fmt::format("of at least {}", least) : fmt::format("from {} to {}", least, most);
    throw UsageError(option, fmt::format("'{}' is not {} {}", text, wanted, limits),
                     "give one in decimal, with no unit; see --help");
}

}  // namespace quantlane
