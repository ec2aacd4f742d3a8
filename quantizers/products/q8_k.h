#pragma once

#include <cstddef>
#include <span>

namespace quantlane {

// Rounds activations to Q8_K blocks, sums included. No file stores that type, so it has no search. Returns false if
// a value is not finite.
[[nodiscard]] bool round_to_q8_k(std::span<const float> values, std::span<std::byte> blocks);

}  // namespace quantlane
