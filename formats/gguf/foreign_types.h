// Tensor types that are known by name and size, but not decoded: those of forks, and those that upstream has retired.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/tensor_type.h"

namespace quantlane {

struct ForeignType {
    TensorType type;  // With 0 for `block_bytes` if its size is not published.
    std::string_view origin;
    int row_bytes = 0;  // Beyond the blocks.
    int tensor_bytes = 0;
};

inline constexpr std::string_view sasori_origin = "the sasori forks";

std::span<const ForeignType> foreign_types();

// Null for a registered type.
const ForeignType* foreign_type(const TensorType& type);

// "Q4_K", or "IQ4_KS of ik_llama.cpp".
std::string name_with_origin(const TensorType& type);

}  // namespace quantlane
