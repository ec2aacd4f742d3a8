// The published method for ternary planes, as a baseline: PTQTP (Xiao and others, 2025).
#pragma once

#include <span>
#include <vector>

namespace quantlane {

// Returns the weights as their planes and f16 scales decode.
std::vector<float> ptqtp(std::span<const float> weights, int planes, int group);

}  // namespace quantlane
