// A walk along one row in each lane, in the order of a Feedback. All of its arrays are by turn.
#pragma once

#include "quantizers/search/block.h"

namespace quantlane::QUANTLANE_BACKEND {

struct Walk {
    const Feedback* feedback;
    const Floats* weights;
    Floats* targets;  // The weights, plus their shares of the errors that have been pulled in.
    Floats* errors;   // Weight less decoded weight.

    // Adds the errors of turns `from` to `first` to the targets of `count` turns from `first` on.
    void pull(std::size_t from, std::size_t first, std::size_t count) const {
        constexpr std::size_t panel = Feedback::panel;
        for (std::size_t start = first; start < first + count; start += panel) {
            const float* shares = feedback->shares(start);
            Floats sums[panel] = {0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F};
            for (std::size_t earlier = from; earlier < first; ++earlier) {
                QUANTLANE_UNROLL
                for (std::size_t k = 0; k < panel; ++k) {
                    sums[k] = mul_add(errors[earlier], shares[panel * earlier + k], sums[k]);
                }
            }
            QUANTLANE_UNROLL
            for (std::size_t k = 0; k < panel; ++k) {
                targets[start + k] = targets[start + k] + sums[k];
            }
        }
    }
};

// One attempt at a group, whose targets hold the errors of all earlier groups. Its weights are taken in turn.
class GroupTrial {
public:
    QUANTLANE_INLINE GroupTrial(const Walk& walk, std::size_t first, int block_weights)
        : loss_(0.0F), walk_(&walk), first_(first), block_weights_(block_weights) {}

    // Where the group's k-th turn lies in its block.
    [[nodiscard]] int place(int k) const {
        return static_cast<int>(walk_->feedback->order()[first_ + k] % block_weights_);
    }

    [[nodiscard]] float cost(int k) const { return walk_->feedback->costs()[first_ + k]; }

    // Turns before `settled` have been settled; those between it and k are rounded together with k.
    [[nodiscard]] QUANTLANE_NOINLINE Floats target(int k, int settled) const {
        const float* shares = walk_->feedback->shares(first_ + k) + Feedback::panel * first_;
        Floats sums[2] = {walk_->targets[first_ + k], 0.0F};
        std::ptrdiff_t j = 0;
        for (; j + 1 < settled; j += 2) {
            sums[0] = mul_add(errors_[j], shares[Feedback::panel * j], sums[0]);
            sums[1] = mul_add(errors_[j + 1], shares[Feedback::panel * (j + 1)], sums[1]);
        }
        return j < settled ? mul_add(errors_[j], shares[Feedback::panel * j], sums[0] + sums[1]) : sums[0] + sums[1];
    }

    QUANTLANE_INLINE void settle(int k, Floats target, Floats decoded) {
        errors_[k] = walk_->weights[first_ + k] - decoded;
        loss_ = mul_add((target - decoded) * cost(k), target - decoded, loss_);
    }

    [[nodiscard]] QUANTLANE_INLINE Floats loss() const { return loss_; }
    [[nodiscard]] QUANTLANE_INLINE Floats error(int k) const { return errors_[k]; }

private:
    Floats errors_[256];
    Floats loss_;
    const Walk* walk_;
    std::size_t first_;
    unsigned block_weights_;
};

}  // namespace quantlane::QUANTLANE_BACKEND
