#pragma once

#include <cstdint>

#include "lib/import/architecture.h"

namespace quantlane::checkpoint {

// What the runtime can do for a family, besides plain rotary positions.
struct RopeAbilities {
    bool linear = false;
    bool yarn = false;
    bool llama3 = false;
    bool longrope = false;
    bool partial = false;  // Turns only the first part of each head.
};

// Adds the rotary position settings, and the tensors that some kinds of scaling need.
void add_rope(const Config& config, std::uint32_t head_size, RopeAbilities able, Blueprint& model);

}  // namespace quantlane::checkpoint
