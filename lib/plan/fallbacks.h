// What replaces a type that cannot be used.
#pragma once

#include <cstdint>

#include "lib/plan/mix.h"

namespace quantlane {

// The chosen type if rows of this length fit it. Otherwise one with shorter blocks, or at last F16.
const TensorType& fitting_type(const Choice& choice, std::uint64_t row_length);

// Whether the type gives a poor model unless an imatrix guides it.
bool needs_importance(const TensorType& type, const Preset& preset);

// For a tensor that needs importance and that the imatrix lacks. It fits wherever the types that need importance do.
const TensorType& type_without_importance();

}  // namespace quantlane
