#pragma once

#include <vector>

#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/tally.h"

namespace quantlane {

// Streams the plan's tensors through options.gpu into `output`, and returns a tally for each. Throws
// gpu::DeviceError if the GPU is at fault, and another Error if the input is.
std::vector<Tally> write_tensors_on_gpu(const Source& source, const Plan& plan, OutputFile& output,
                                        const PipelineOptions& options);

}  // namespace quantlane
