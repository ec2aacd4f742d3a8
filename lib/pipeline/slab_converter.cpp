#include "lib/pipeline/slab_converter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "formats/gguf/position.h"
#include "formats/registry.h"
#include "formats/scan/flaws.h"
#include "lib/pipeline/checksum.h"
#include "lib/pipeline/prepared_blocks.h"
#include "quantizers/lanes/float_type.h"

namespace quantlane {
namespace {

// Every type holds weights up to this size, which is NVFP4's limit.
constexpr float always_storable = 2688;

}  // namespace

const TensorType& readable_type(const TensorType& stored) {
    return is_float_type(stored) ? stored : type_named("F32");
}

void SlabConverter::load(const SlabRange& range, std::span<std::byte> room) {
    range_ = range;
    const TensorType& type = *loaded().type;
    const std::size_t size = type.bytes_for(range.weights);
    stored_ = room.empty() ? buffer_.resize(size) : room.first(size);
    is_decoded_ = false;
    source_->read_on(ahead_, range.tensor, type.bytes_for(range.first_weight), stored_);
    source_hash_ = hash_slabs(type, range.first_weight, stored_);
}

std::span<const float> SlabConverter::decoded() {
    if (!is_decoded_) {
        decoded_.resize(range_.weights);
        decode(*loaded().type, stored_, decoded_, backend_);
        is_decoded_ = true;
    }
    return decoded_;
}

Slab SlabConverter::slab_for(const PlannedTensor& tensor) {
    const TensorType& stored = *loaded().type;
    return slab_of(tensor, readable_type(stored), range_.first_weight,
                   is_float_type(stored) ? std::as_bytes(stored_) : std::as_bytes(decoded()));
}

Tally SlabConverter::convert(const PlannedTensor& tensor, std::span<std::byte> output) {
    const TensorType& type = *tensor.output.type;
    if (type == *loaded().type) {
        check_copy();
        std::ranges::copy(stored_, output.begin());
        return {range_.weights, source_hash_, source_hash_};
    }
    if (tensor.prepared != nullptr) {
        tensor.prepared->file->read(tensor.prepared->offset + type.bytes_for(range_.first_weight), output);
        const RoundTrip measured = measure(tensor, output);
        if (!std::isfinite(measured.squared_error)) {
            explain_failure(type, 0);
        }
        return tally_of(tensor, output).with_error(measured);
    }
    const RoundTrip round_trip = encode(type, slab_for(tensor), output, backend_, effort_);
    if (round_trip.failed_block) {
        explain_failure(type, *round_trip.failed_block);
    }
    return tally_of(tensor, output).with_error(round_trip);
}

Tally SlabConverter::tally_of(const PlannedTensor& tensor, std::span<const std::byte> output) const {
    return {range_.weights, source_hash_, hash_slabs(*tensor.output.type, range_.first_weight, output)};
}

RoundTrip SlabConverter::measure(const PlannedTensor& tensor, std::span<const std::byte> output) {
    const TensorType& type = *tensor.output.type;
    if (tensor.prepared != nullptr) {
        return distance_of(tensor, output);
    }
    return type == *loaded().type ? RoundTrip{} : compare(type, slab_for(tensor), output, backend_);
}

// Prepared blocks were checked by the row. One block may be further from its source than compare() allows.
RoundTrip SlabConverter::distance_of(const PlannedTensor& tensor, std::span<const std::byte> output) {
    const Slab slab = slab_for(tensor);
    const std::span<const float> weights = decoded();
    std::vector<float> stored(weights.size());
    decode(*tensor.output.type, output, stored, backend_);
    RoundTrip sums;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const std::uint64_t place = slab.first_weight + i;
        const double importance =
            slab.importance.empty()
                ? 1
                : slab.importance[place / slab.matrix_weights * slab.row_length + place % slab.row_length];
        sums.squared_error += importance * (stored[i] - weights[i]) * (stored[i] - weights[i]);
        sums.squared_source += importance * weights[i] * weights[i];
    }
    return sums;
}

void SlabConverter::check_copy() {
    FlawCounts flaws{};
    count_flaws(*loaded().type, stored_, 0, flaws);
    if (const auto& [not_finite, illegal, unsafe] = flaws; not_finite.blocks + illegal.blocks > 0) {
        require_finite();
    }
}

void SlabConverter::require_finite() {
    const std::span<const float> weights = decoded();
    const auto bad = std::ranges::find_if(weights, [](float x) { return !std::isfinite(x); });
    if (bad != weights.end()) {
        throw error_at(bad - weights.begin(), std::isnan(*bad) ? "is NaN" : fmt::format("is {:+}", *bad),
                       "the model is damaged; download it again, or convert it again with BF16 or F32 weights");
    }
}

void SlabConverter::explain_failure(const TensorType& type, std::size_t block) {
    require_finite();

    const std::size_t first = block * type.block_weights;
    const std::span<const float> weights = decoded().subspan(first, type.block_weights);
    const auto largest =
        std::max_element(weights.begin(), weights.end(), [](float a, float b) { return std::abs(a) < std::abs(b); });
    if (std::abs(*largest) > always_storable) {
        throw error_at(first + (largest - weights.begin()),
                       fmt::format("is {:g}, which is too large for {}", *largest, type.name),
                       fmt::format("if the model is meant to hold such weights, keep them with --type {}",
                                   type.name == "BF16" ? "F32" : "BF16"));
    }
    throw error_at(
        first,
        fmt::format("starts a {} block that failed its round trip on the {} back end", type.name, name_of(backend_)),
        "this is a fault in quantlane or in the machine; please report it, and try another --type");
}

Error SlabConverter::error_at(std::size_t weight, std::string_view cause, std::string_view remedy) const {
    return {source_->path().string(),
            fmt::format("tensor {}: the weight at {} {}", loaded().name,
                        position_in(loaded(), range_.first_weight + weight), cause),
            remedy};
}

}  // namespace quantlane
