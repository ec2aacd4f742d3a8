#pragma once

#include <optional>
#include <vector>

#include "lib/model/dense.h"
#include "quantizers/feedback/feedback.h"

namespace quantlane::model {

// The second moment of a matrix's inputs: the sum of xᵀx over tokens.
class Moment {
public:
    void add(const Machine& machine, ConstView inputs);

    // Ends the sums, and pulls them towards their diagonal: the fewer the tokens, the further, until they say no more
    // than an imatrix. `floor` of a typical column's weight is added to every column.
    void damp(float floor);

    [[nodiscard]] std::size_t tokens() const { return tokens_; }

    // After damp(). The first is symmetric.
    [[nodiscard]] ConstView matrix() const { return sums_.view(); }
    [[nodiscard]] std::span<const float> diagonal() const { return diagonal_; }

    // Nothing if the moment is singular.
    [[nodiscard]] std::optional<Feedback> feedback_for(const Machine& machine, const TensorType& type) const;

    // Divides rows of sums over the same tokens by the moment. False if it is singular.
    [[nodiscard]] bool divide(const Machine& machine, View sums) const;

private:
    Matrix sums_;
    std::vector<float> diagonal_;
    std::size_t tokens_ = 0;
    float unit_ = 1;  // damp() divides the sums by it, to keep them far from the limits of floats.
};

}  // namespace quantlane::model
