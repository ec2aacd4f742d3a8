// Upstream and its forks gave some type ids to several types. The bytes that tensors occupy tell them apart.
#pragma once

#include <cstdint>
#include <vector>

#include "formats/gguf/tensor_info.h"

namespace quantlane {

// The value of keys::tqp_version that this program reads and writes.
inline constexpr std::uint32_t tqp_version = 1;

bool is_contested(std::uint32_t id);

// The registered types with this id, then those of forks that are known only by name and size.
std::vector<const TensorType*> types_with_id(std::uint32_t id);

bool is_registered(const TensorType& type);

// Whether `tensor`, stored as `type`, would occupy `span` bytes, with or without its padding.
bool fills(const TensorType& type, const TensorInfo& tensor, std::uint64_t span, std::uint32_t alignment);

}  // namespace quantlane
