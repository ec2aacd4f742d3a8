#include "lib/pipeline/checksum.h"

#include <xxhash.h>

// Redirects the calls below to the widest vectors that the CPU has. Without it they use SSE2 or NEON.
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

namespace quantlane {

std::uint64_t hash_slab(const SlabRange& range, std::span<const std::byte> bytes) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), range.first_weight);
}

std::uint64_t file_checksum(std::span<const std::byte> header, std::span<const std::uint64_t> tensor_hashes) {
    return XXH3_64bits_withSeed(tensor_hashes.data(), tensor_hashes.size_bytes(),
                                XXH3_64bits(header.data(), header.size()));
}

}  // namespace quantlane
