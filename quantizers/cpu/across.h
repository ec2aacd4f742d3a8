#pragma once

#include "quantizers/lanes/lanes.h"

#include "formats/registry.h"

namespace quantlane::QUANTLANE_BACKEND {

using RunDecoder = void (*)(const std::byte* stored, std::span<float> weights);

// By place in the registry; null for the types that must be decoded a tile at a time.
extern const std::array<RunDecoder, tensor_types.size()> across_decoders;

}  // namespace quantlane::QUANTLANE_BACKEND
