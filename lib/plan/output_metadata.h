#pragma once

#include "lib/plan/plan.h"
#include "lib/plan/survey.h"

namespace quantlane {

// The source's metadata, with the keys that describe the quantization brought up to date.
Metadata output_metadata(const Plan& plan, const Survey& survey);

bool uses_imatrix(const Plan& plan);

// Null unless the plan has a TQ{K}P tensor.
const TensorType* first_plane_type(const Plan& plan);

}  // namespace quantlane
