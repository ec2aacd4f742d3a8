// Picks one offer from each list, for the least loss within a number of bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace quantlane {

struct Offer {
    std::uint64_t bytes = 0;
    double loss = 0;
};

// From 1 to 255 offers, of which the first is the smallest.
using Offers = std::vector<Offer>;

// The picks take at most `room` bytes more than the first offers do. They leave at most `slack` of those unused,
// unless that cannot be done or would add a tenth to the loss.
std::vector<std::size_t> pick_offers(std::span<const Offers> lists, std::uint64_t room, std::uint64_t slack);

}  // namespace quantlane
