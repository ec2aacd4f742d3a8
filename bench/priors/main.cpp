// Fits the factors of lib/budget/priors.cpp: what errors measurably cost in some models, over what the priors guess.
// Usage: bench_priors TEXT MODEL...
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "formats/registry.h"
#include "lib/budget/offers.h"
#include "lib/budget/priors.h"
#include "lib/import/open_source.h"
#include "lib/model/calibration.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

// For each prior, the logarithm of the factor that each of its tensors calls for.
using Wishes = std::map<std::string_view, std::vector<double>>;

Wishes wishes_of(const model::Text& text, const std::filesystem::path& path) {
    const auto source = open_source(path);
    const model::Transformer transformer(*source, {.threads = default_threads()});
    const model::Chunks chunks = model::cut_into_chunks(text, *source, {.most = 4});
    Imatrix imatrix = model::calibrate(transformer, chunks);
    imatrix.entries.erase(transformer.head_name());  // llama-imatrix leaves it out.
    const Sensitivities measured = measure_sensitivities(transformer, chunks);

    const Survey survey(*source, {.imatrix = &imatrix});
    ImportanceEstimator estimator(*source, &imatrix);
    Wishes wishes;
    for (const OpenTensor& open : open_tensors(survey)) {
        const SurveyedTensor& tensor = *open.surveyed;
        const RowSample sample(*source, tensor.source_index);
        const std::vector<float> importance = column_importance(tensor, estimator);
        const std::vector<double> errors = sample.squared_errors(type_named("IQ4_NL"), importance).value();
        const Sensitivity& truth = measured.at(tensor.source_index);
        const Sensitivity guess = guess_sensitivity(tensor, survey.architecture, sample, importance);
        const auto add = [&](const Prior& prior, const std::vector<double>& real, const std::vector<double>& guessed) {
            wishes[prior.name].push_back(std::log(prior.factor * Sensitivity{real}.divergence(errors) /
                                                  Sensitivity{guessed}.divergence(errors)));
        };
        if (const Prior* prior = product_prior(tensor, survey.architecture)) {
            add(*prior, truth.product_costs, guess.product_costs);
        }
        if (tensor.role == Role::embedding) {
            add(lookup_prior(), truth.lookup_costs, guess.lookup_costs);
        }
    }
    return wishes;
}

double mean_of(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

void fit_priors(std::span<char*> arguments) {
    const model::Text text = model::read_text(arguments.front());
    Wishes by_model;
    for (const char* path : arguments.subspan(1)) {
        for (const auto& [name, logarithms] : wishes_of(text, path)) {
            by_model[name].push_back(mean_of(logarithms));
        }
    }
    for (const auto& [name, logarithms] : by_model) {
        const auto [least, most] = std::ranges::minmax(logarithms);
        fmt::print("| {} | {:.2g} | {} | {:.2g} | {:.2g} |\n", name, std::exp(mean_of(logarithms)), logarithms.size(),
                   std::exp(least), std::exp(most));
    }
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) try {
    if (argc < 3) {
        throw std::invalid_argument("usage: bench_priors TEXT MODEL...");
    }
    quantlane::fit_priors(std::span(argv, argc).subspan(1));
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
