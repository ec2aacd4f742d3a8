// Whether a job runs on the GPU.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "lib/pipeline/output.h"
#include "quantizers/codec.h"
#include "quantizers/gpu/device.h"

namespace quantlane {

struct Placement {
    std::unique_ptr<gpu::Device> gpu;  // Null for the CPU.
    std::string reason;                // A few words, for the summary.
};

struct JobCost {
    double encoding_seconds = 0;  // On one thread.
    double writing_seconds = 0;   // The least, since threads take turns at a file.
};

// It times a few blocks of each type, here and now.
JobCost estimate_cost(std::span<const Output> outputs, Backend backend, Effort effort);

// Takes the GPU if there is one and it should finish sooner. A job that cannot win back its start never opens it.
Placement place_job(const JobCost& cost, int threads, const std::function<std::unique_ptr<gpu::Device>()>& open_gpu);

}  // namespace quantlane
