// The fields of a block, as its layout in formats/blocks names them.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "formats/tensor_type.h"

namespace quantlane {

struct BlockField {
    std::string_view name;
    std::vector<float> values;  // Scales as numbers, and integers less their zero point.
};

// Empty for a type without blocks.
std::vector<BlockField> fields_of(const TensorType& type, std::span<const std::byte> block);

}  // namespace quantlane
