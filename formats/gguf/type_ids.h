// Upstream and its forks gave some type ids to several types. The bytes that tensors occupy tell them apart.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/gguf/tensor_info.h"

namespace quantlane {

// The value of keys::tqp_version that this program reads and writes.
inline constexpr std::uint32_t tqp_version = 1;

// Whether the id means nothing without the tensors' sizes or keys::tqp_version.
bool is_contested(std::uint32_t id);

// The registered types with this id, then the foreign ones.
std::vector<const TensorType*> types_with_id(std::uint32_t id);

bool is_registered(const TensorType& type);

// Nothing if the type's size is not known, or its blocks do not fit the rows.
std::optional<std::uint64_t> stored_bytes(const TensorType& type, const TensorInfo& tensor);

// Whether `tensor`, stored as `type`, would occupy `span` bytes, with or without its padding.
bool fills(const TensorType& type, const TensorInfo& tensor, std::uint64_t span, std::uint32_t alignment);

// From where a tensor starts to where the next one does, or to the end of the file.
struct TensorSpan {
    const TensorInfo* tensor;
    std::uint64_t bytes;
    bool ends_file;
};

struct TypeReading {
    const TensorType* type = nullptr;
    std::string doubt{};  // Why there is no type, if the id is ambiguous and not merely unknown.
};

// What `id` means in a file. `spans` are those of its tensors with that id, in file order.
TypeReading identify_type(std::uint32_t id, std::span<const TensorSpan> spans, std::uint32_t alignment,
                          bool declares_tqp);

}  // namespace quantlane
