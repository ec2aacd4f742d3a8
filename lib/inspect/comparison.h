#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/imatrix.h"
#include "lib/inspect/tensor_error.h"

namespace quantlane {

// A key that is in one model only, or has another type or value in each.
struct KeyDifference {
    const MetadataEntry* a;  // Null if the model lacks it.
    const MetadataEntry* b;

    [[nodiscard]] const std::string& key() const { return (a != nullptr ? a : b)->key; }
};

enum class Match : std::uint8_t { identical, compared, only_in_a, only_in_b, shapes_differ, not_decodable };

std::string_view name_of(Match match);

struct TensorComparison : TensorPair {
    Match match = Match::compared;
    std::optional<TensorError> error{};  // For `identical` and `compared`.

    [[nodiscard]] const std::string& name() const { return (a != nullptr ? a : b)->name; }

    // Also if there is no error to measure.
    [[nodiscard]] bool exceeds(double limit) const { return !error || error->relative() > limit; }
};

// It points into the two models and the imatrix.
struct Comparison {
    std::vector<KeyDifference> keys;        // Without those that say how a model is split.
    std::vector<TensorComparison> tensors;  // Those of A in order, then those only in B.

    // Of the tensors with an error: the mean of their relative errors, each counted by its number of weights.
    [[nodiscard]] std::optional<double> mean_error() const;
};

// A is the source. An imatrix that fits no tensor, or has an entry of the wrong length, is an Error.
Comparison compare_models(const InspectedModel& a, const InspectedModel& b, const Imatrix* imatrix, int threads);

}  // namespace quantlane
