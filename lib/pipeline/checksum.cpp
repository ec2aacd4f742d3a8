#include "lib/pipeline/checksum.h"

#include <xxhash.h>

// Redirects the calls below to the widest vectors that the CPU has. Without it they use SSE2 or NEON.
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

#include <algorithm>

#include "lib/pipeline/slabs.h"

namespace quantlane {

std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t hash_slabs(const TensorType& type, std::uint64_t first_weight, std::span<const std::byte> bytes) {
    std::uint64_t hash = 0;
    for (; !bytes.empty(); first_weight += slab_weights) {
        const std::size_t size = std::min<std::size_t>(bytes.size(), type.bytes_for(slab_weights));
        hash += hash_bytes(bytes.first(size), first_weight);
        bytes = bytes.subspan(size);
    }
    return hash;
}

}  // namespace quantlane
