#pragma once

#include "lib/budget/knapsack.h"

namespace quantlane {

struct GreedyPicks {
    std::vector<std::size_t> picks;
    double price = 0;  // The loss that a byte would have saved in the first step that did not fit.
};

// From the first offers, takes the steps that save the most loss for their bytes, as long as they fit in `room`.
GreedyPicks pick_greedily(std::span<const Offers> lists, std::uint64_t room);

}  // namespace quantlane
