#pragma once

#include <span>

#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/target.h"

namespace quantlane {

// Reads each file's header, and the tensors that this run wrote. One that differs from what was written fails its
// output.
void read_back(std::span<Target* const> targets, const PipelineOptions& options);

}  // namespace quantlane
