// Judges decoded blocks against their source. It shares nothing with the searches that it checks.
#pragma once

#include "quantizers/search/block.h"

namespace quantlane::QUANTLANE_BACKEND {

// Where large weights have almost no importance, a type's grid can miss the small weights that have it all, and zeros
// come closer. A block that fails its round trip is therefore tried once more, with even importance.
struct Verdict {
    Floats squared_error;
    Floats squared_source;
    Mask passed;
};

QUANTLANE_INLINE Verdict judge(const Block& source, const Floats* decoded, int count) {
    Floats errors[2] = {0.0F, 0.0F};
    Floats squares[2] = {0.0F, 0.0F};
    Floats totals[2] = {0.0F, 0.0F};
    Ints any_bits = 0;
    for (int first = 0; first < count; first += 2) {
        QUANTLANE_UNROLL
        for (int k = 0; k < 2; ++k) {
            const Floats weight = source.weights[first + k];
            const Floats importance = source.importance[first + k];
            const Floats miss = decoded[first + k] - weight;
            errors[k] = mul_add(importance * miss, miss, errors[k]);
            squares[k] = mul_add(importance * weight, weight, squares[k]);
            totals[k] = totals[k] + importance;
            any_bits = any_bits | bits_of(decoded[first + k]);
        }
    }
    const Floats error = errors[0] + errors[1];
    const Floats square = squares[0] + squares[1];
    // Every type can store weights of this size, so zeros in their place are a failure.
    constexpr float storable = 0x1p-7F;
    const Mask kept = (0 < (any_bits & ~sign_bit)) | (square < (totals[0] + totals[1]) * (storable * storable));
    // The margins are for rounding and underflow in the sums.
    return {error, square, (error <= mul_add(square, 1.001F, 0x1p-120F)) & (square < infinity) & kept};
}

// For the float types: adds one value to a verdict.
QUANTLANE_INLINE void judge_value(Floats source, Floats stored, Verdict& total) {
    constexpr float largest_summed = 0x1p40F;  // Masks hold huge values, which must not overflow the report.
    const Floats miss = abs(stored - source);
    const Floats size = min(abs(source), largest_summed);
    total = {mul_add(min(miss, size), min(miss, size), total.squared_error), mul_add(size, size, total.squared_source),
             total.passed & (miss <= abs(source)) & (miss < infinity)};
}

}  // namespace quantlane::QUANTLANE_BACKEND
