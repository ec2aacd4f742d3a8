#pragma once

#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/work.h"

namespace quantlane {

// As work_on_cpu, with the encoding done by options.gpu. Throws gpu::DeviceError if the GPU is at fault.
void work_on_gpu(const Source& source, const Work& work, const PipelineOptions& options);

}  // namespace quantlane
