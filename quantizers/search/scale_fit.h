// The last step of every search: with the codes fixed, the block's f16 scales.
#pragma once

#include "quantizers/search/block.h"

namespace quantlane::QUANTLANE_BACKEND {

// Fits weight = scale[0] * basis[0] + scale[1] * basis[1] + ... by weighted least squares. It sums the residuals of
// the scales that it starts from, and solves for their change, which keeps small errors exact in f32.
template <int count>
class ScaleFit {
public:
    QUANTLANE_INLINE explicit ScaleFit(const Floats* scales) : source_(0.0F), error_(0.0F) {
        QUANTLANE_UNROLL
        for (int k = 0; k < count; ++k) {
            start_[k] = scales[k];
            pull_[k] = 0.0F;
            QUANTLANE_UNROLL
            for (int j = 0; j < count; ++j) {
                gram_[k][j] = 0.0F;
            }
        }
    }

    QUANTLANE_INLINE void add(Floats weight, Floats importance, const Floats (&basis)[count]) {
        Floats residual = weight;
        QUANTLANE_UNROLL
        for (int k = 0; k < count; ++k) {
            residual = mul_add(basis[k], -start_[k], residual);
        }
        source_ = mul_add(importance * weight, weight, source_);
        error_ = mul_add(importance * residual, residual, error_);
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
    //
    // Least squares shrinks: the fit keeps only the share cos^2 of the source, and layer after layer the model's
    // signal fades. So the scales grow by 1 / cos^2, which leaves the error uncorrelated with the source.
    QUANTLANE_INLINE void finish(Floats* scales) const {
        solve(scales);
        const Floats error = error_at(scales);
        const Floats growth = clamp(ratio(error, source_ - error) * 1.0F, 0.0F, largest_growth);
        for (int k = 0; k < count; ++k) {
            scales[k] = rounded_to_half(mul_add(scales[k], growth, scales[k]));
        }
        // Scales near the smallest f16 can round so coarsely that zeros are closer.
        const Mask useful = error_at(scales) <= source_ * 1.0001F;
        for (int k = 0; k < count; ++k) {
            scales[k] = select(useful, scales[k], 0.0F);
        }
    }

private:
    // At 1 the fit would be no better than zeros.
    static constexpr float largest_growth = 0.6F;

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

    Floats start_[count];
    Floats pull_[count];
    Floats gram_[count][count];
    Floats source_;
    Floats error_;
};

}  // namespace quantlane::QUANTLANE_BACKEND
