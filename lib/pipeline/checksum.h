#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/pipeline/slabs.h"

namespace quantlane {

// A tensor's hash is the sum of these over its slabs, so threads can add to it in any order.
std::uint64_t hash_slab(const SlabRange& range, std::span<const std::byte> bytes);

std::uint64_t file_checksum(std::span<const std::byte> header, std::span<const std::uint64_t> tensor_hashes);

}  // namespace quantlane
