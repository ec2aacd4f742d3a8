// The forward pass run backwards, to learn what an error anywhere in the model costs.
//
// Each prediction's logits get a random gradient whose covariance is the Fisher information of their softmax. A small
// change d of any value whose gradient is g then costs (g · d)² / 2 of KL divergence, in expectation.
#pragma once

#include <functional>

#include "lib/model/runner.h"

namespace quantlane::model {

// Views have a row for each token. The gradients are scaled so that costs add up to a mean over the predictions.
struct GradientListener {
    std::function<void(ConstView inputs, ConstView gradients)> head;                // In parts.
    std::function<void(const Weights&, const Input&, ConstView gradients)> matrix;  // Once for each expert.
    std::function<void(ConstView gradients)> embedding;
};

// As in evaluate(), the second half of each chunk predicts. Routing to experts is taken as fixed. The chunks are one
// batch, and their states are kept for every layer, so give few.
void run_backwards(const Transformer& model, const Chunks& chunks, const GradientListener& listener);

}  // namespace quantlane::model
