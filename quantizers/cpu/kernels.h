// What each CPU back end gives to quantizers/codec.cpp.
#pragma once

#include "quantizers/codec.h"
#include "quantizers/feedback/feedback.h"

namespace quantlane {

// The functions of codec.h, with their arguments checked. A type is given as its place in the registry.
struct Kernels {
    bool (*can_encode)(std::size_t type);
    RoundTrip (*encode)(std::size_t type, const Slab& slab, std::span<std::byte> blocks, Effort effort);
    RoundTrip (*compare)(std::size_t type, const Slab& slab, std::span<const std::byte> blocks);
    Distance (*distance)(std::span<const float> a, std::span<const float> b, std::span<const float> importance);
    void (*decode)(std::size_t type, std::span<const std::byte> blocks, std::span<float> weights);
    bool (*encode_with_feedback)(const Feedback& feedback, std::span<const float> weights, std::span<std::byte> blocks,
                                 Effort effort);
};

// Throws std::invalid_argument if this CPU cannot run them.
const Kernels& kernels_of(Backend backend);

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
