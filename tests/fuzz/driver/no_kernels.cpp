// Stands in for the kernels, which take minutes to compile and parse nothing. The parsers need only these of them.
#include <algorithm>

#include "quantizers/codec.h"
#include "tests/fuzz/harness.h"

namespace quantlane {

Backend fastest_backend() {
    return Backend::scalar;
}

bool can_encode(const TensorType& /*type*/) {
    return true;
}

// It touches every byte that the real one would.
void decode(const TensorType& type, std::span<const std::byte> blocks, std::span<float> weights, Backend /*backend*/) {
    fuzz::expect(type.bytes_for(weights.size()) == blocks.size(), "the weights fit the blocks");
    std::ranges::fill(weights, static_cast<float>(std::ranges::count(blocks, std::byte{0})));
}

}  // namespace quantlane
