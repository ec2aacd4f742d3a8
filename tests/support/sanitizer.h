#pragma once

#include <string_view>

#include "tests/support/catch.h"

namespace quantlane::test {

#ifdef QUANTLANE_SANITIZE
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

// For tests of size, which the ordinary build runs. Says that it skips.
inline bool too_large_for_sanitizer(std::string_view what = "this test") {
    if (is_sanitized) {
        WARN("skipped, because a sanitizer multiplies time and memory: " << what);
    }
    return is_sanitized;
}

}  // namespace quantlane::test
