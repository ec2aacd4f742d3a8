#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lib/inspect/inspected_model.h"

namespace quantlane {

// Of a tensor's finite weights.
struct Distribution {
    double minimum;
    double maximum;
    double mean;
    double deviation;  // Of the population.
    double root_mean_square;
    std::vector<std::uint64_t> histogram;  // Equal bins from minimum to maximum; one bin if they are the same.

    [[nodiscard]] double bin_start(std::size_t bin) const;
};

struct TensorStatistics {
    std::uint64_t zeros = 0;
    std::uint64_t not_finite = 0;
    std::optional<Distribution> distribution;  // Absent if no weight is finite.
};

// The tensor is decodable. It is read twice.
TensorStatistics measure_tensor(const InspectedModel& model, const InspectedTensor& tensor, std::size_t bins,
                                int threads);

}  // namespace quantlane
