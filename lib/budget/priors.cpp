#include "lib/budget/priors.h"

#include <algorithm>
#include <numeric>

namespace quantlane {
namespace {

// `bench/run priors` fits these.
constexpr Prior head_prior{"head", 0.51};
constexpr Prior embedding_prior{"embedding", 0.49};
constexpr Prior query_prior{"query", 1.1};
constexpr Prior key_prior{"key", 1.6};
constexpr Prior value_prior{"value", 1.6};
constexpr Prior fused_prior{"query, key and value in one", 3};
constexpr Prior attention_output_prior{"attention output", 0.71};
constexpr Prior up_prior{"up and gate", 2.6};
constexpr Prior down_prior{"down", 2.5};
constexpr Prior outer_prior{"feed-forward of the first and last blocks", 5.9};

// The models at hand have no such tensors.
constexpr Prior other_prior{"other", 2};

std::vector<double> scaled(std::vector<double> values, double scale) {
    std::ranges::transform(values, values.begin(), [=](double value) { return value * scale; });
    return values;
}

// A few inputs of some down projections are huge, but only at a text's first token, where errors matter little.
std::vector<double> without_peaks(std::vector<double> importance) {
    std::vector<double> sorted = importance;
    std::ranges::sort(sorted);
    const double cap = sorted[sorted.size() - 1 - sorted.size() / 50];
    std::ranges::transform(importance, importance.begin(),
                           [=](double value) { return cap > 0 ? std::min(value, cap) : value; });
    return importance;
}

// Costs under which an error as large as the tensor itself costs `whole`.
std::vector<double> relative_costs(const std::vector<double>& importance, const RowSample& sample, double whole) {
    const std::vector<double> squares = sample.squares();
    const double sum = std::inner_product(importance.begin(), importance.end(), squares.begin(), 0.0);
    return scaled(importance, sum > 0 ? whole / sum : 0);
}

}  // namespace

const Prior* product_prior(const SurveyedTensor& tensor, const Architecture& model) {
    const std::string& name = tensor.input.name;
    const std::optional<std::uint64_t> block = block_of(name);
    const bool outer = block && (*block == 0 || *block + 1 == model.blocks);
    switch (tensor.role) {
        case Role::head:
            return &head_prior;
        case Role::embedding:
            return model.tied && name == "token_embd.weight" ? &head_prior : nullptr;
        case Role::query:
            return &query_prior;
        case Role::key:
            return &key_prior;
        case Role::value:
            return name.ends_with("attn_v.weight") ? &value_prior : &fused_prior;
        case Role::attention_output:
            return &attention_output_prior;
        case Role::up:
        case Role::gate:
            return outer ? &outer_prior : &up_prior;
        case Role::down:
            return outer ? &outer_prior : &down_prior;
        default:
            return &other_prior;
    }
}

const Prior& lookup_prior() {
    return embedding_prior;
}

Sensitivity guess_sensitivity(const SurveyedTensor& tensor, const Architecture& model, const RowSample& sample,
                              std::span<const float> importance) {
    const std::vector<double> even(tensor.input.row_length(), 1);
    const std::vector<double> weighted =
        importance.empty() ? even : std::vector<double>(importance.begin(), importance.end());
    Sensitivity sensitivity;
    if (tensor.role == Role::embedding) {
        sensitivity.lookup_costs = relative_costs(even, sample, embedding_prior.factor);
    }
    const Prior* prior = product_prior(tensor, model);
    if (prior == &head_prior) {
        // Logits have a natural unit, so here it is the absolute error that counts.
        sensitivity.product_costs = scaled(weighted, prior->factor / static_cast<double>(tensor.input.extent(1)));
    } else if (prior != nullptr) {
        const auto blocks = static_cast<double>(std::max<std::uint64_t>(model.blocks, 1));
        sensitivity.product_costs = relative_costs(tensor.role == Role::down ? without_peaks(weighted) : weighted,
                                                   sample, prior->factor / blocks);
    }
    return sensitivity;
}

}  // namespace quantlane
