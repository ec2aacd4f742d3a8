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

// Takes the decoded weights in order.
class Judge {
public:
    QUANTLANE_INLINE explicit Judge(const Block& source) : weights_(source.weights), importance_(source.importance) {}

    QUANTLANE_INLINE void add(int i, Floats decoded) {
        const Floats miss = decoded - weights_[i];
        const Sums sums{mul_add(importance_[i] * miss, miss, next_.error),
                        mul_add(importance_[i] * weights_[i], weights_[i], next_.square), next_.total + importance_[i]};
        next_ = last_;
        last_ = sums;
        any_bits_ = any_bits_ | bits_of(decoded);
    }

    [[nodiscard]] QUANTLANE_INLINE Verdict verdict() const {
        const Floats error = next_.error + last_.error;
        const Floats square = next_.square + last_.square;
        // Every type can store weights of this size, so zeros in their place are a failure.
        constexpr float storable = 0x1p-7F;
        const Mask kept =
            (0 < (any_bits_ & ~sign_bit)) | (square < (next_.total + last_.total) * (storable * storable));
        // The margins are for rounding and underflow in the sums.
        return {error, square, (error <= mul_add(square, 1.001F, 0x1p-120F)) & (square < infinity) & kept};
    }

private:
    struct Sums {
        Floats error;
        Floats square;
        Floats total;
    };

    const Floats* weights_;
    const Floats* importance_;
    // Two sets take turns, so that neither waits for the other.
    Sums next_{0.0F, 0.0F, 0.0F};
    Sums last_{0.0F, 0.0F, 0.0F};
    Ints any_bits_ = 0;
};

QUANTLANE_INLINE Verdict judge(const Block& source, const Floats* decoded, int count) {
    Judge judge(source);
    for (int i = 0; i < count; i += 2) {
        judge.add(i, decoded[i]);
        judge.add(i + 1, decoded[i + 1]);
    }
    return judge.verdict();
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
