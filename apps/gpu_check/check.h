#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "quantizers/gpu/device.h"
#include "samples/sample_model.h"

namespace quantlane {

struct GpuCheckOptions {
    bool with_speeds = true;
    std::uint64_t kernel_weights = std::uint64_t{1} << 27;
    SampleOptions model{.layers = 4, .width = 4096, .vocabulary = 32000};
    std::filesystem::path folder;  // For the model and its quantized files, which are removed again.
};

// Prints its report a line at a time. Throws an Error if the GPU differs from the CPU in anything.
void check_gpu(gpu::Device& device, const GpuCheckOptions& options,
               const std::function<void(const std::string&)>& print);

}  // namespace quantlane
