#pragma once

#include "quantizers/lanes/lanes.h"

namespace quantlane::QUANTLANE_BACKEND {

// A hint, which may point past the end of the run.
QUANTLANE_INLINE void fetch_early(const std::byte* run, std::size_t offset) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): adding to the pointer itself would be undefined there.
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(run) + offset));
}

}  // namespace quantlane::QUANTLANE_BACKEND
