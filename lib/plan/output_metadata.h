#pragma once

#include "lib/plan/plan.h"

namespace quantlane {

// Sets plan.metadata to the source's, with the keys that describe the quantization brought up to date.
// `imatrix` is null unless a tensor uses it.
void set_output_metadata(Plan& plan, const Source& source, const Imatrix* imatrix);

}  // namespace quantlane
