#pragma once

#include <fmt/format.h>

#include "formats/gguf/tensor_info.h"

namespace quantlane {

// Where a weight lies, in the words that every program uses.
inline std::string position_in(const TensorInfo& tensor, std::uint64_t weight) {
    std::string position =
        fmt::format("row {}, column {}", weight / tensor.row_length() % tensor.extent(1), weight % tensor.row_length());
    if (tensor.weights() > tensor.matrix_weights()) {
        position += fmt::format(" of matrix {}", weight / tensor.matrix_weights());
    }
    return position;
}

}  // namespace quantlane
