// Blocks of big-endian files.
#pragma once

#include <cstddef>
#include <span>

#include "formats/tensor_type.h"

namespace quantlane {

// Whether llama.cpp's byte-order converter defines one.
bool has_big_endian_form(const TensorType& type);

void swap_byte_order(const TensorType& type, std::span<std::byte> blocks);

}  // namespace quantlane
