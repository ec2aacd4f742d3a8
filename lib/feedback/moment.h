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
    // than an imatrix. A tied head is also the embedding, whose errors count in every direction, so it is pulled
    // towards even importance too.
    void damp(bool of_tied_head = false);

    [[nodiscard]] std::size_t tokens() const { return tokens_; }

    // After damp(). The first is symmetric.
    [[nodiscard]] ConstView matrix() const { return sums_.view(); }
    [[nodiscard]] std::span<const float> diagonal() const { return diagonal_; }

    // Nothing if the moment is singular.
    [[nodiscard]] std::optional<Feedback> feedback_for(const Machine& machine, const TensorType& type) const;

    // Moves the weights so that their outputs come nearest to goals, as far as the damping lets them. `goals` is the
    // sum of goalᵀ × input over the same tokens. If the moment is singular, they stay.
    void aim(const Machine& machine, ConstView goals, View weights) const;

private:
    Matrix sums_;
    std::vector<float> diagonal_;
    std::vector<float> damping_;  // What damp() has added to the diagonal.
    std::size_t tokens_ = 0;
    float unit_ = 1;  // damp() divides the sums by it, to keep them far from the limits of floats.
};

}  // namespace quantlane::model
