// How far the decoded weights of one tensor are from those of another.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lib/inspect/inspected_model.h"

namespace quantlane {

struct TensorError {
    double squared_error = 0;  // Both sums are weighted by importance, and skip weights that are not finite.
    double squared_source = 0;
    double largest_miss = 0;
    std::uint64_t not_finite = 0;  // Places where one weight is NaN or infinite, and the other is not the same.
    bool same_bytes = false;       // If so, nothing was decoded and the sums are 0.

    void add(const TensorError& other);

    // Squared error over squared source. Infinite if `not_finite` is not 0, or if only the source is zero.
    [[nodiscard]] double relative() const;
};

// Two decodable tensors of one shape.
struct TensorPair {
    const InspectedTensor* a;
    const InspectedTensor* b;
    std::span<const float> importance{};  // If given, a row of values for each matrix.
};

// The tensors of `a` are the source.
std::vector<TensorError> measure_errors(const InspectedModel& a, const InspectedModel& b,
                                        std::span<const TensorPair> pairs, int threads);

}  // namespace quantlane
