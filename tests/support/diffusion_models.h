#pragma once

#include <cstdint>

#include "tests/support/checkpoints.h"

namespace quantlane::test {

// The embedders, the final layer and one joint block of Stable Diffusion 3.5 Medium, whose width is 1536, in BF16.
// Only the table of positions is shorter than the real one.
Checkpoint make_sd35(std::uint64_t width);

}  // namespace quantlane::test
