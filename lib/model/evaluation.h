// Scores models on a text, as llama-perplexity does: the first half of each chunk is context only.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "lib/model/transformer.h"
#include "lib/pipeline/progress.h"

namespace quantlane::model {

// One model's prediction of one token. Logarithms are natural.
struct Prediction {
    float loss = 0;        // -log of the probability of the token that the text has.
    std::size_t top = 0;   // The likeliest token, or the first of them.
    float margin = 0;      // Its log-probability less that of the runner-up.
    float divergence = 0;  // KL(first model ‖ this one).
};

using Predictions = std::vector<Prediction>;

// The first model is the base of the others, and is run once for them all. It is an Error if another does not spell the
// text's tokens as it does.
std::vector<Predictions> evaluate(std::span<const Transformer> models, const Chunks& chunks,
                                  const ProgressListener& listener = {});

}  // namespace quantlane::model
