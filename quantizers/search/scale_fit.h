// The last step of every search: with the codes fixed, the block's f16 scales.
#pragma once

#include "quantizers/search/block.h"

namespace quantlane::QUANTLANE_BACKEND {

// Least squares shrinks a block by its share of error, and layer after layer the model's signal fades. Restoring gives
// the decoded block the weighted norm of its source.
enum class Norm : std::uint8_t { restore, leave };

// Two or three plain levels are for weights that were trained to them. On others they lose so much that restoring
// would add 6 to 10% to the error.
QUANTLANE_INLINE constexpr Norm norm_for(int levels) {
    return levels > 3 ? Norm::restore : Norm::leave;
}

// Fits weight = scale[0] * basis[0] + scale[1] * basis[1] + ... by weighted least squares. With several scales it
// sums the residuals of those that it starts from and solves for their change, since their bases may be nearly
// parallel. A single scale starts from zero: its first value can be far off, and would drown the sums.
template <int count>
class ScaleFit {
public:
    ScaleFit() = default;

    QUANTLANE_INLINE explicit ScaleFit(const Floats* scales) : source_(0.0F), error_(0.0F) {
        QUANTLANE_UNROLL
        for (int k = 0; k < count; ++k) {
            start_[k] = count == 1 ? 0.0F : scales[k];
            pull_[k] = 0.0F;
            QUANTLANE_UNROLL
            for (int j = 0; j < count; ++j) {
                gram_[k][j] = 0.0F;
            }
        }
    }

    QUANTLANE_INLINE void add(Floats weight, Floats importance, const Floats (&basis)[count]) {
        source_ = mul_add(importance * weight, weight, source_);
        Floats residual = weight;
        if constexpr (count == 1) {
            error_ = source_;
        } else {
            QUANTLANE_UNROLL
            for (int k = 0; k < count; ++k) {
                residual = mul_add(basis[k], -start_[k], residual);
            }
            error_ = mul_add(importance * residual, residual, error_);
        }
        QUANTLANE_UNROLL
        for (int k = 0; k < count; ++k) {
            const Floats weighted = importance * basis[k];
            pull_[k] = mul_add(weighted, residual, pull_[k]);
            QUANTLANE_UNROLL
            for (int j = 0; j <= k; ++j) {
                gram_[k][j] = mul_add(weighted, basis[j], gram_[k][j]);
            }
        }
    }

    // Takes in the sums of a part whose scales are ours times `factors`, and started so.
    QUANTLANE_INLINE void add_scaled(const ScaleFit& part, const Floats* factors) {
        source_ = source_ + part.source_;
        error_ = error_ + part.error_;
        for (int k = 0; k < count; ++k) {
            pull_[k] = mul_add(part.pull_[k], factors[k], pull_[k]);
            for (int j = 0; j <= k; ++j) {
                gram_[k][j] = mul_add(part.gram_[k][j], factors[k] * factors[j], gram_[k][j]);
            }
        }
    }

    // The least-squares scales, by elimination. A little damping holds still what the data leaves open.
    QUANTLANE_INLINE void solve(Floats* scales) const {
        Floats matrix[count][count];
        Floats change[count];
        for (int k = 0; k < count; ++k) {
            for (int j = 0; j < k; ++j) {
                matrix[k][j] = matrix[j][k] = gram_[k][j];
            }
            matrix[k][k] = gram_[k][k] * (count == 1 ? 1.0F : 1.0001F);
            change[k] = pull_[k];
        }
        for (int k = 0; k < count; ++k) {
            for (int row = k + 1; row < count; ++row) {
                const Floats factor = -ratio(matrix[row][k], matrix[k][k]);
                change[row] = mul_add(factor, change[k], change[row]);
                for (int j = k + 1; j < count; ++j) {
                    matrix[row][j] = mul_add(factor, matrix[k][j], matrix[row][j]);
                }
            }
        }
        for (int k = count - 1; k >= 0; --k) {
            for (int j = k + 1; j < count; ++j) {
                change[k] = mul_add(-matrix[k][j], change[j], change[k]);
            }
            change[k] = ratio(change[k], matrix[k][k]);
            scales[k] = start_[k] + change[k];
        }
    }

    // The scales to store, each an f16 value.
    QUANTLANE_INLINE void finish(Floats* scales, Norm norm = Norm::restore) const {
        solve(scales);
        const Floats lost = clamp(ratio(error_at(scales), source_), 0.0F, most_restored);
        const Floats growth = norm == Norm::restore ? 1.0F / sqrt(1.0F - lost) : 1.0F;
        for (int k = 0; k < count; ++k) {
            scales[k] = rounded_to_half(scales[k] * growth);
        }
        // Scales near the smallest f16 can round so coarsely that zeros are closer.
        const Mask useful = error_at(scales) <= source_ * 1.0001F;
        for (int k = 0; k < count; ++k) {
            scales[k] = select(useful, scales[k], 0.0F);
        }
    }

    // The squared error that other scales would give.
    QUANTLANE_INLINE Floats error_at(const Floats* scales) const {
        Floats error = error_;
        for (int k = 0; k < count; ++k) {
            const Floats change = scales[k] - start_[k];
            Floats slope = mul_add(gram_[k][k], change, pull_[k] * -2.0F);
            for (int j = 0; j < k; ++j) {
                slope = mul_add(gram_[k][j] * 2.0F, scales[j] - start_[j], slope);
            }
            error = mul_add(slope, change, error);
        }
        return error;
    }

private:
    // At 3/4 the scales would double, and the fit be no better than zeros.
    static constexpr float most_restored = 0.6F;

    Floats start_[count];
    Floats pull_[count];
    Floats gram_[count][count];
    Floats source_;
    Floats error_;
};

}  // namespace quantlane::QUANTLANE_BACKEND
