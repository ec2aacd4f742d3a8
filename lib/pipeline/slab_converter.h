#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "formats/error.h"
#include "lib/pipeline/buffer.h"
#include "lib/pipeline/slabs.h"
#include "lib/pipeline/tally.h"
#include "lib/plan/plan.h"
#include "lib/source/source.h"
#include "quantizers/codec.h"

namespace quantlane {

// The type in which encoders get a source's weights: its own if they can read that, and otherwise F32.
const TensorType& readable_type(const TensorType& stored);

// Holds some slabs of the source, and turns them into checked bytes of any type. Each thread has its own.
class SlabConverter {
public:
    SlabConverter(const Source& source, Backend backend, Effort effort)
        : source_(&source), backend_(backend), effort_(effort) {}

    // `range.tensor` is the source's. The bytes go to the start of `room`, if there is any.
    void load(const SlabRange& range, std::span<std::byte> room = {});

    // The loaded weights, in their readable type, with the importance that the plan gives them.
    Slab slab_for(const PlannedTensor& tensor);

    // Fills `output`. A weight that cannot be stored is an Error that gives its position.
    Tally convert(const PlannedTensor& tensor, std::span<std::byte> output);

    // For bytes from elsewhere: their hashes, and then their error.
    [[nodiscard]] Tally tally_of(const PlannedTensor& tensor, std::span<const std::byte> output) const;
    RoundTrip measure(const PlannedTensor& tensor, std::span<const std::byte> output);

private:
    [[nodiscard]] const TensorInfo& loaded() const { return source_->tensors()[range_.tensor]; }
    std::span<const float> decoded();
    RoundTrip distance_of(const PlannedTensor& tensor, std::span<const std::byte> output);
    void check_copy();
    void require_finite();
    [[noreturn]] void explain_failure(const TensorType& type, std::size_t block);
    [[nodiscard]] Error error_at(std::size_t weight, std::string_view cause, std::string_view remedy) const;

    const Source* source_;
    Backend backend_;
    Effort effort_;

    SlabRange range_;
    ReadAhead ahead_;
    Buffer buffer_;
    std::span<std::byte> stored_;
    std::uint64_t source_hash_ = 0;
    std::vector<float> decoded_;
    bool is_decoded_ = false;
};

}  // namespace quantlane
