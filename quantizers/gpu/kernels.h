#pragma once

#include <cstddef>

namespace quantlane::gpu {

// The kernel for a place in the registry, as the CUDA runtime takes it. Its one argument is a Launch.
const void* kernel_of(std::size_t type);

}  // namespace quantlane::gpu
