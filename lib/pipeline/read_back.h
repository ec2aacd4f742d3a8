#pragma once

#include <cstdint>
#include <span>

#include "formats/io/output_file.h"
#include "lib/pipeline/progress.h"
#include "lib/plan/plan.h"

namespace quantlane {

// Reopens the finished file. It is an Error unless it holds the plan's header and tensors with these hashes.
void read_back(const OutputFile& output, const Plan& plan, std::span<const std::uint64_t> tensor_hashes, int threads,
               ProgressCounter& progress);

}  // namespace quantlane
