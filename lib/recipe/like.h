#pragma once

#include "lib/recipe/recipe.h"
#include "lib/source/source.h"

namespace quantlane {

// The preset whose base type holds the most weights.
const Preset& nearest_preset(std::span<const TensorInfo> tensors);

// The types of another file's tensors, and the preset that made it or else comes nearest.
Recipe recipe_like(const Source& other);

}  // namespace quantlane
