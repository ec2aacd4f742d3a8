// What each CPU back end gives to quantizers/codec.cpp.
#pragma once

#include "quantizers/codec.h"

namespace quantlane {

// The functions of codec.h, with their arguments checked. A type is given as its place in the registry.
struct Kernels {
    bool (*can_encode)(std::size_t type);
    RoundTrip (*encode)(std::size_t type, const Slab& slab, std::span<std::byte> blocks, Effort effort);
    RoundTrip (*compare)(std::size_t type, const Slab& slab, std::span<const std::byte> blocks);
    void (*decode)(std::size_t type, std::span<const std::byte> blocks, std::span<float> weights);
};

namespace scalar {
extern const Kernels kernels;
}
namespace avx2 {
extern const Kernels kernels;
}
namespace avx512 {
extern const Kernels kernels;
}
namespace neon {
extern const Kernels kernels;
}

}  // namespace quantlane
