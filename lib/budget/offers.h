// The types that a budget may give a tensor, and what each would take and lose.
#pragma once

#include <vector>

#include "lib/budget/knapsack.h"
#include "lib/budget/sensitivity.h"
#include "lib/plan/estimated_importance.h"
#include "lib/plan/survey.h"

namespace quantlane {

// A tensor whose type no rule decides.
struct OpenTensor {
    const SurveyedTensor* surveyed = nullptr;
    std::vector<const TensorType*> types;  // Smallest first. The last is the source's.
};

std::vector<OpenTensor> open_tensors(const Survey& survey);

// What guides the plain search: a value for each column, which is the mean of the experts', or none.
std::vector<float> column_importance(const SurveyedTensor& tensor, ImportanceEstimator& estimator);

// An offer for each type of each tensor, with bytes that are not padded. Priors stand in for missing sensitivities.
std::vector<Offers> make_offers(const Survey& survey, std::span<const OpenTensor> tensors,
                                const Sensitivities& measured, int threads);

}  // namespace quantlane
