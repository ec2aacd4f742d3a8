// What a model's predictions add up to.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "lib/model/evaluation.h"

namespace quantlane::model {

// A figure and its standard error, which takes the tokens as independent.
struct Estimate {
    double value = 0;
    double error = 0;
};

inline constexpr std::array tail_percents{50.0, 90.0, 99.0, 99.9};
inline constexpr std::array margin_starts{0.0, 0.1, 0.5, 1.0, 2.0};

// The tokens where the base's margin is at least one of `margin_starts`, and below the next.
struct MarginBand {
    std::size_t tokens = 0;
    std::size_t disagreements = 0;
    Estimate share;  // NaN if there are no tokens.
};

struct Difference {
    Estimate perplexity_ratio;
    Estimate divergence;
    std::array<Estimate, tail_percents.size()> tail;
    double largest_divergence = 0;
    Estimate agreement;  // The share of tokens with the same top token.
    std::array<MarginBand, margin_starts.size()> bands;
};

// Both take at least two predictions.
Estimate perplexity_of(const Predictions& predictions);
Difference difference_of(const Predictions& base, const Predictions& other);

}  // namespace quantlane::model
