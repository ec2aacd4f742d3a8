#pragma once

#include <cstdint>

#include "formats/json.h"
#include "lib/import/architecture.h"

namespace quantlane::checkpoint {

// Adds the rotary position settings, and the tensor that Llama 3.1's scaling needs.
void add_rope(const Json& config, std::uint32_t head_size, Blueprint& model);

}  // namespace quantlane::checkpoint
