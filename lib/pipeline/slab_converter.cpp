#include "lib/pipeline/slab_converter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace quantlane {
namespace {

// Every type holds weights up to this size, which is NVFP4's limit.
constexpr float always_storable = 2688;

std::string position_in(const TensorInfo& tensor, std::uint64_t weight) {
    std::string position =
        fmt::format("row {}, column {}", weight / tensor.row_length() % tensor.extent(1), weight % tensor.row_length());
    if (tensor.weights() > tensor.matrix_weights()) {
        position += fmt::format(" of matrix {}", weight / tensor.matrix_weights());
    }
    return position;
}

}  // namespace

RoundTrip SlabConverter::convert(const SlabRange& range, std::span<std::byte> output) {
    const PlannedTensor& tensor = plan_->tensors[range.tensor];
    const TensorType& from = *source_->tensors()[tensor.source_index].type;
    const TensorType& to = *tensor.output.type;

    const std::span<std::byte> input = from == to ? output : input_.resize(from.bytes_for(range.weights));
    source_->read(tensor.source_index, from.bytes_for(range.first_weight), input);
    if (from == to) {
        check_copy(range, {.type = &from, .bytes = input});
        return {};
    }

    const Slab slab = slab_of(tensor, from, range.first_weight, input);
    const RoundTrip round_trip = encode(to, slab, output, backend_, effort_);
    if (round_trip.failed_block) {
        explain_failure(range, slab, *round_trip.failed_block);
    }
    return round_trip;
}

void SlabConverter::check_copy(const SlabRange& range, const Slab& slab) {
    const TensorType& type = *slab.type;
    // Comparing floats with themselves finds NaN and infinity at vector speed.
    const bool comparable = type.kind == TypeKind::floating && can_encode(type);
    if (type.kind != TypeKind::integer && (!comparable || compare(type, slab, slab.bytes, backend_).failed_block)) {
        require_finite(range, slab);
    }
}

// Leaves the slab's weights in decoded_.
void SlabConverter::require_finite(const SlabRange& range, const Slab& slab) {
    decoded_.resize(range.weights);
    decode(*slab.type, slab.bytes, decoded_, backend_);
    const auto bad = std::find_if(decoded_.begin(), decoded_.end(), [](float x) { return !std::isfinite(x); });
    if (bad != decoded_.end()) {
        throw error_at(range, bad - decoded_.begin(), std::isnan(*bad) ? "is NaN" : fmt::format("is {:+}", *bad),
                       "the model is damaged; download it again, or convert it again with BF16 or F32 weights");
    }
}

void SlabConverter::explain_failure(const SlabRange& range, const Slab& slab, std::size_t block) {
    require_finite(range, slab);

    const TensorType& type = *plan_->tensors[range.tensor].output.type;
    const std::size_t first = block * type.block_weights;
    const std::span<const float> weights = std::span(decoded_).subspan(first, type.block_weights);
    const auto largest =
        std::max_element(weights.begin(), weights.end(), [](float a, float b) { return std::abs(a) < std::abs(b); });
    if (std::abs(*largest) > always_storable) {
        throw error_at(range, first + (largest - weights.begin()),
                       fmt::format("is {:g}, which is too large for {}", *largest, type.name),
                       fmt::format("if the model is meant to hold such weights, keep them with --type {}",
                                   type.name == "BF16" ? "F32" : "BF16"));
    }
    throw error_at(
        range, first,
        fmt::format("starts a {} block that failed its round trip on the {} back end", type.name, name_of(backend_)),
        "this is a fault in quantlane or in the machine; please report it, and try another --type");
}

Error SlabConverter::error_at(const SlabRange& range, std::size_t weight, std::string_view cause,
                              std::string_view remedy) const {
    const TensorInfo& tensor = plan_->tensors[range.tensor].output;
    return {source_->path().string(),
            fmt::format("tensor {}: the weight at {} {}", tensor.name, position_in(tensor, range.first_weight + weight),
                        cause),
            remedy};
}

}  // namespace quantlane
