// Holds a GPU to the CPU's bytes, one type at a time.
#pragma once

#include <string>
#include <vector>

#include "quantizers/gpu/device.h"

namespace quantlane {

// Encodes and decodes seeded cases on both: every effort and source type, with and without importance, with experts
// and ragged ends. TQ{K}P types are also multiplied. Returns the cases that differ.
std::vector<std::string> compare_with_cpu(gpu::Device& device, const TensorType& type, Backend backend);

// Weights a second for the kernel alone, its round-trip check included: F16 weights, importance, normal effort.
double time_kernel(gpu::Device& device, const TensorType& type, std::uint64_t weights);

}  // namespace quantlane
