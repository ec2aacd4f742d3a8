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

// What one thread would spend on encoding. It times a few blocks of each type, here and now.
double estimate_cpu_seconds(std::span<const Output> outputs, Backend backend, Effort effort);

// Takes the GPU if there is one and it should finish sooner. A small job never opens it, since that alone takes longer.
Placement place_job(double cpu_seconds, int threads, const std::function<std::unique_ptr<gpu::Device>()>& open_gpu);

}  // namespace quantlane
