#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "formats/tensor_type.h"

namespace quantlane {

// The 64-bit XXH3.
std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed = 0);

template <class Values>
std::uint64_t hash_values(const Values& values, std::uint64_t seed = 0) {
    return hash_bytes(std::as_bytes(std::span(values)), seed);
}

// Of consecutive slabs. A tensor's hash is the sum of these, so threads can add to it in any order.
std::uint64_t hash_slabs(const TensorType& type, std::uint64_t first_weight, std::span<const std::byte> bytes);

}  // namespace quantlane
