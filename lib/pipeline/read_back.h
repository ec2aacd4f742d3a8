#pragma once

#include <span>

#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/target.h"

namespace quantlane {

// Writes each complete file's header, then reads it back, with the tensors that this run wrote. Whatever differs from
// what was written fails its output.
void seal_and_read_back(std::span<Target* const> targets, const PipelineOptions& options);

}  // namespace quantlane
