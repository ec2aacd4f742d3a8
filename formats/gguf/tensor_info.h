#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "formats/tensor_type.h"

namespace quantlane {

struct TensorInfo {
    std::string name;
    std::vector<std::uint64_t> shape;  // The row length first: the reverse of PyTorch's order.
    const TensorType* type = nullptr;
    std::uint64_t offset = 0;  // From the start of the file, not of its data section.

    // Dimensions past the stored ones are 1.
    [[nodiscard]] std::uint64_t extent(std::size_t dimension) const {
        return dimension < shape.size() ? shape[dimension] : 1;
    }
    [[nodiscard]] std::uint64_t row_length() const { return extent(0); }
    [[nodiscard]] std::uint64_t matrix_weights() const { return extent(0) * extent(1); }
    [[nodiscard]] std::uint64_t weights() const {
        return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies<>());
    }
    // Without padding.
    [[nodiscard]] std::uint64_t bytes() const { return type->bytes_for(weights()); }
    // Where in the file the block that starts with this weight lies.
    [[nodiscard]] std::uint64_t offset_of(std::uint64_t weight) const { return offset + type->bytes_for(weight); }

    friend bool operator==(const TensorInfo& a, const TensorInfo& b) {
        return a.name == b.name && a.shape == b.shape && *a.type == *b.type && a.offset == b.offset;
    }
};

}  // namespace quantlane
