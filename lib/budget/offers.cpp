#include "lib/budget/offers.h"

#include <algorithm>

#include "formats/registry.h"
#include "lib/budget/priors.h"
#include "lib/common/word_list.h"
#include "lib/plan/checks.h"
#include "lib/plan/fallbacks.h"
#include "lib/plan/type_choice.h"

namespace quantlane {
namespace {

// Those that every back end of stock llama.cpp has long run, and that suit weights of any kind.
constexpr std::string_view budget_types =
    "IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S Q2_K IQ3_XXS IQ3_S Q3_K IQ4_XS IQ4_NL Q4_0 Q4_K Q4_1 Q5_0 Q5_K Q5_1 Q6_K Q8_0 "
    "F16";

// For a type that cannot hold the weights. If nothing else fits, the pipeline will name the weight.
constexpr double ruinous = 1e6;

Offers offers_for(const Survey& survey, const OpenTensor& open, std::span<const float> importance,
                  const Sensitivities& measured) {
    const SurveyedTensor& tensor = *open.surveyed;
    const RowSample sample(*survey.source, tensor.source_index);
    const auto found = measured.find(tensor.source_index);
    const Sensitivity sensitivity =
        found != measured.end() ? found->second : guess_sensitivity(tensor, survey.architecture, sample, importance);
    Offers offers;
    for (const TensorType* type : open.types) {
        Offer& offer = offers.emplace_back(Offer{type->bytes_for(tensor.input.weights())});
        if (*type != *tensor.input.type) {
            const auto errors =
                sample.squared_errors(*type, sensitivity.importance.empty() ? importance : sensitivity.importance);
            offer.loss = errors ? sensitivity.divergence(*errors) : ruinous;
        }
    }
    return offers;
}

}  // namespace

std::vector<OpenTensor> open_tensors(const Survey& survey) {
    const Preset& any_preset = preset_named("Q8_0");
    std::vector<OpenTensor> tensors;
    for (const SurveyedTensor& tensor : survey.tensors) {
        if (tensor.demand || tensor.reason_to_keep) {
            continue;
        }
        std::vector<const TensorType*> types;
        for (const TensorType& type : tensor_types) {
            if (has_word(budget_types, type.name) && type.fits(tensor.input.row_length()) &&
                type.bits_per_weight() < tensor.input.type->bits_per_weight() &&
                (survey.options.allow_requantize || !is_requantized(*tensor.input.type, type)) &&
                !(misses_entry(tensor, type) && needs_importance(type, any_preset))) {
                types.push_back(&type);
            }
        }
        std::ranges::sort(types, {},
                          [](const TensorType* type) { return std::pair(type->bits_per_weight(), type->id); });
        types.push_back(tensor.input.type);
        tensors.push_back({&tensor, std::move(types)});
    }
    return tensors;
}

std::vector<float> column_importance(const SurveyedTensor& tensor, ImportanceEstimator& estimator) {
    if (tensor.importance.empty()) {
        const ImportanceEstimator::Values estimate = estimator.estimate(tensor.input);
        return estimate ? *estimate : std::vector<float>();
    }
    std::vector<float> means(tensor.input.row_length());
    const float share = static_cast<float>(means.size()) / static_cast<float>(tensor.importance.size());
    for (std::size_t i = 0; i < tensor.importance.size(); ++i) {
        means[i % means.size()] += share * tensor.importance[i];
    }
    return means;
}

std::vector<Offers> make_offers(const Survey& survey, std::span<const OpenTensor> tensors,
                                const Sensitivities& measured, int threads) {
    ImportanceEstimator estimator(*survey.source, survey.entries.imatrix());
    std::vector<std::vector<float>> importance;
    for (const OpenTensor& open : tensors) {
        SurveyedTensor unpruned = *open.surveyed;
        unpruned.input = survey.source->tensors()[unpruned.source_index];
        importance.push_back(column_importance(unpruned, estimator));
    }
    std::vector<Offers> offers(tensors.size());
    model::Machine{.threads = threads}.in_pieces(tensors.size(), 1, [&](std::size_t i, std::size_t) {
        offers[i] = offers_for(survey, tensors[i], importance[i], measured);
    });
    return offers;
}

}  // namespace quantlane
