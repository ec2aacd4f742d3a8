// A few rows of a tensor, on which types are tried.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lib/source/source.h"
#include "quantizers/codec.h"

namespace quantlane {

// Results have a value for each column, are scaled up to the whole tensor, and are the same on every machine.
class RowSample {
public:
    // A weight that is not finite is an Error.
    RowSample(const Source& source, std::size_t tensor);

    [[nodiscard]] std::vector<double> squares() const { return column_sums(weights_); }

    // Nothing if the type cannot hold the weights. `importance` is empty, or has a value for each column.
    [[nodiscard]] std::optional<std::vector<double>> squared_errors(const TensorType& type,
                                                                    std::span<const float> importance) const;

private:
    [[nodiscard]] std::vector<double> column_sums(std::span<const float> values) const;

    std::size_t columns_;
    double scale_;
    std::vector<float> weights_;
};

}  // namespace quantlane
