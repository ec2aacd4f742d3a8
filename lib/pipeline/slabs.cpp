#include "lib/pipeline/slabs.h"

#include <algorithm>

#include "formats/gguf/alignment.h"

namespace quantlane {

Slab slab_of(const PlannedTensor& tensor, const TensorType& source_type, std::uint64_t first_weight,
             std::span<const std::byte> bytes) {
    const bool estimated = tensor.estimated_importance != nullptr;
    return {.type = &source_type,
            .bytes = bytes,
            .importance = estimated ? *tensor.estimated_importance : tensor.importance,
            .row_length = tensor.output.row_length(),
            .matrix_weights = estimated ? tensor.output.weights() : tensor.output.matrix_weights(),
            .first_weight = first_weight};
}

void write_slab(JoinedWrites& writes, const TensorInfo& tensor, std::uint64_t first_weight,
                std::span<const std::byte> bytes, std::uint32_t alignment) {
    writes.write(tensor.offset_of(first_weight), bytes,
                 bytes.size() == tensor.bytes() ? padding_after(bytes.size(), alignment) : 0);
}

Slabs::Slabs(const Plan& plan) {
    for (const PlannedTensor& tensor : plan.tensors) {
        add_tensor(tensor.output.weights());
    }
}

void Slabs::add_tensor(std::uint64_t weights) {
    weights_ += weights;
    tensor_weights_.push_back(weights);
    first_slab_.push_back(first_slab_.back() + (weights + slab_weights - 1) / slab_weights);
}

SlabRange Slabs::operator[](std::size_t index) const {
    const auto after = std::upper_bound(first_slab_.begin(), first_slab_.end(), index);
    const auto tensor = static_cast<std::size_t>(after - first_slab_.begin() - 1);
    const std::uint64_t first_weight = (index - first_slab_[tensor]) * slab_weights;
    return {tensor, first_weight, std::min(slab_weights, tensor_weights_[tensor] - first_weight)};
}

}  // namespace quantlane
