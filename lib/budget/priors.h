// What errors in each tensor are likely to cost, for a model that is not run.
#pragma once

#include "lib/budget/row_sample.h"
#include "lib/budget/sensitivity.h"
#include "lib/plan/survey.h"

namespace quantlane {

struct Prior {
    std::string_view name;
    double factor;
};

// That of the tensor's product, or nothing for an embedding that is not also the head.
const Prior* product_prior(const SurveyedTensor& tensor, const Architecture& model);
const Prior& lookup_prior();

// `importance` has a value for each column, or none.
Sensitivity guess_sensitivity(const SurveyedTensor& tensor, const Architecture& model, const RowSample& sample,
                              std::span<const float> importance);

}  // namespace quantlane
