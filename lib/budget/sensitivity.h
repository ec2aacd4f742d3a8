// What errors in each tensor cost, measured by running the model.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "lib/feedback/moment.h"
#include "lib/model/transformer.h"
#include "lib/pipeline/progress.h"

namespace quantlane {

// Each has a value for each column, or none.
struct Sensitivity {
    // The KL divergence for each unit of squared error: where the tensor multiplies, and where its rows are looked up.
    std::vector<double> product_costs{};
    std::vector<double> lookup_costs{};

    std::vector<float> importance{};  // What will guide the encoder, if not the plan's.

    [[nodiscard]] double divergence(std::span<const double> squared_errors) const;
};

using Sensitivities = std::map<std::size_t, Sensitivity>;  // By place in the source.

// From the gradients of about 2,048 tokens from all over the text.
Sensitivities measure_sensitivities(const model::Transformer& model, const model::Chunks& chunks);

// The same, less the share of each error that later columns will make up for. `head_inputs` is not damped.
Sensitivities measure_sensitivities_with_feedback(const model::Transformer& model, const model::Chunks& chunks,
                                                  model::Moment head_inputs, const ProgressListener& listener = {});

}  // namespace quantlane
