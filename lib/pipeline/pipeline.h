// Carries out a plan: read, encode, check and write, a slab at a time on every thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/io/output_file.h"
#include "lib/pipeline/parallel.h"
#include "lib/pipeline/progress.h"
#include "lib/plan/plan.h"
#include "lib/source/source.h"
#include "quantizers/codec.h"
#include "quantizers/gpu/device.h"

namespace quantlane {

struct PipelineOptions {
    int threads = default_threads();
    Backend backend = fastest_backend();
    Effort effort = Effort::normal;
    ProgressListener listener{};

    gpu::Device* gpu = nullptr;
    bool gpu_required = false;  // Otherwise the CPU takes over if the GPU fails.
    std::uint64_t gpu_memory = std::uint64_t{1} << 30;
};

// The vectors follow the plan's tensors. Nothing here depends on the number of threads.
struct PipelineResult {
    std::vector<double> relative_errors;  // Squared error over squared source, weighted by importance.
    std::vector<std::uint64_t> tensor_hashes;
    std::uint64_t checksum = 0;
    std::optional<std::string> gpu_failure;  // Why the CPU took over.
};

// Fills `output`, which has the plan's size, and commits it if every check passes.
PipelineResult run_pipeline(const Source& source, const Plan& plan, OutputFile& output,
                            const PipelineOptions& options = {});

std::uint64_t total_weights(const Plan& plan);

}  // namespace quantlane
