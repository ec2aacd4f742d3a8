#pragma once

#include "lib/recipe/recipe.h"
#include "lib/source/source.h"

namespace quantlane {

// The types of another file's tensors, and the preset that made it or else comes nearest.
Recipe recipe_like(const Source& other);

}  // namespace quantlane
