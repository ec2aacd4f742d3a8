// What a tensor is for, as far as its name and shape tell.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/gguf/tensor_info.h"

namespace quantlane {

enum class Role : std::uint8_t { head, embedding, value, key, query, attention_output, up, gate, down, other };

inline constexpr std::string_view head_name = "output.weight";

Role role_of(std::string_view name);

// The N of a name that starts with "blk.N.".
std::optional<std::uint64_t> block_of(std::string_view name);

// Why no preset converts this tensor, if so.
std::optional<std::string_view> reason_to_keep(const TensorInfo& tensor);

}  // namespace quantlane
