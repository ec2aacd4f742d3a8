#include "lib/feedback/moment.h"

#include <algorithm>

namespace quantlane::model {

void Moment::add(const Machine& machine, ConstView inputs) {
    if (sums_.rows() == 0) {
        sums_ = Matrix(inputs.columns, inputs.columns);
    }
    if (inputs.rows > 0) {
        add_gram(machine, inputs, sums_.view());
        tokens_ += inputs.rows;
    }
}

void Moment::damp(bool of_tied_head) {
    const float floor = of_tied_head ? 1 : 0.01F;  // Of a typical column's weight.
    const std::size_t size = sums_.rows();
    diagonal_.resize(size);
    damping_.resize(size);
    for (std::size_t i = 0; i < size; ++i) {
        diagonal_[i] = sums_.row(i)[i];
    }
    std::ranges::sort(diagonal_);
    unit_ = std::max({diagonal_[size / 2], diagonal_.back() * 1e-6F, 1e-30F});

    const float growth = 0.05F + 2 * static_cast<float>(size) / static_cast<float>(std::max<std::size_t>(tokens_, 1));
    for (std::size_t i = 0; i < size; ++i) {
        for (std::size_t j = 0; j < i; ++j) {
            sums_.row(j)[i] = sums_.row(i)[j] /= unit_;
        }
        const float square = sums_.row(i)[i] / unit_;
        damping_[i] = square * growth + floor;
        diagonal_[i] = sums_.row(i)[i] = square + damping_[i];
    }
}

// With the turns backwards, Cholesky's lower triangle is the wanted root, read backwards.
std::optional<Feedback> Moment::feedback_for(const Machine& machine, const TensorType& type) const {
    std::vector<std::uint32_t> order = feedback_order(type, diagonal_);
    const std::size_t size = order.size();
    Matrix root(size, size);
    for (std::size_t i = 0; i < size; ++i) {
        for (std::size_t j = 0; j <= i; ++j) {
            root.row(i)[j] = sums_.row(order[size - 1 - i])[order[size - 1 - j]];
        }
    }
    if (!cholesky(machine, root.view())) {
        return std::nullopt;
    }
    std::ranges::reverse(root.values());
    return Feedback(type, std::move(order), root.values());
}

void Moment::aim(const Machine& machine, ConstView goals, View weights) const {
    Matrix lower = sums_;
    if (!cholesky(machine, lower.view())) {
        return;
    }
    for (std::size_t row = 0; row < weights.rows; ++row) {
        for (std::size_t i = 0; i < weights.columns; ++i) {
            weights.row(row)[i] = goals.row(row)[i] / unit_ + weights.row(row)[i] * damping_[i];
        }
    }
    solve(machine, Inverse::transposed, lower.view(), weights);
    solve(machine, Inverse::plain, lower.view(), weights);
}

}  // namespace quantlane::model
