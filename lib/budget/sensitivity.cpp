#include "lib/budget/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/error.h"
#include "formats/registry.h"
#include "lib/model/gradients.h"
#include "lib/model/pass_progress.h"

namespace quantlane {
namespace {

using model::ConstView;

// Whole chunks, or their starts, evenly spread over the text.
model::Chunks excerpt_of(const model::Chunks& chunks, std::size_t tokens, std::size_t longest) {
    model::Chunks excerpt{std::min(chunks.length, longest), {}};
    const std::size_t count = std::clamp<std::size_t>(tokens / excerpt.length, 1, chunks.count());
    for (std::size_t i = 0; i < count; ++i) {
        const auto start = std::span(chunks.tokens).subspan(i * chunks.count() / count * chunks.length, excerpt.length);
        excerpt.tokens.insert(excerpt.tokens.end(), start.begin(), start.end());
    }
    return excerpt;
}

void add_weighted_squares(std::span<const float> values, double weight, std::vector<double>& sums) {
    sums.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        sums[i] += weight * values[i] * values[i];
    }
}

// Errors are taken as independent, and as larger in the rows whose weights are. So each row has its share of them.
class CostSums {
public:
    CostSums(const model::Transformer& model, const model::Chunks& chunks, bool fed_back)
        : model_(&model), algebra_(&model.machine().algebra()), chunks_(&chunks), fed_back_(fed_back) {}

    // What many tokens' inputs share gives them the same error, which attention then adds up. Feedback cancels that
    // part.
    void add_matrix(const model::Weights& weights, const model::Input& input, ConstView gradients) {
        if (shares_of_ != weights.tensor) {
            find_shares(weights);
        }
        const auto shares = std::span(shares_).subspan(input.expert * weights.outputs(), weights.outputs());
        std::vector<double>& costs = sums[weights.tensor].product_costs;
        fed_back_ ? add_tokens_apart(input.rows, gradients, shares, costs)
                  : add_tokens_together(input.rows, gradients, shares, costs);
    }

    void add_head(ConstView inputs, ConstView gradients) {
        const std::vector<float> even(gradients.columns, 1 / static_cast<float>(gradients.columns));
        add_tokens_apart(inputs, gradients, even, sums[model_->description().head.weight.value_or(0)].product_costs);
    }

    void add_embedding(ConstView gradients) {
        std::map<std::uint32_t, std::vector<float>> by_token;
        for (std::size_t place = 0; place < gradients.rows; ++place) {
            algebra_->add_scaled(gradients.row(place), 1,
                                 by_token.try_emplace(chunks_->tokens[place], gradients.columns).first->second);
        }
        const model::Description& description = model_->description();
        for (const auto& [token, gradient] : by_token) {
            add_weighted_squares(gradient, 0.5 / static_cast<double>(description.vocabulary),
                                 sums[description.embedding.weight.value_or(0)].lookup_costs);
        }
    }

    Sensitivities sums;

private:
    void find_shares(const model::Weights& weights) {
        shares_of_ = weights.tensor;
        shares_.resize(weights.values.rows());
        for (std::size_t row = 0; row < shares_.size(); ++row) {
            shares_[row] = algebra_->dot(weights.values.row(row), weights.values.row(row));
        }
        const double total = std::accumulate(shares_.begin(), shares_.end(), 1e-30);
        std::ranges::transform(shares_, shares_.begin(),
                               [=](float squares) { return static_cast<float>(squares / total); });
    }

    void add_tokens_apart(ConstView inputs, ConstView gradients, std::span<const float> shares,
                          std::vector<double>& costs) const {
        std::vector<float> squares(gradients.columns);
        for (std::size_t token = 0; token < inputs.rows; ++token) {
            std::ranges::fill(squares, 0.0F);
            algebra_->add_squares(gradients.row(token), squares);
            add_weighted_squares(inputs.row(token), 0.5 * algebra_->dot(squares, shares), costs);
        }
    }

    void add_tokens_together(ConstView inputs, ConstView gradients, std::span<const float> shares,
                             std::vector<double>& costs) const {
        model::Matrix of_weights(gradients.columns, inputs.columns);
        for (std::size_t first = 0; first < inputs.rows; first += chunks_->length) {
            const std::size_t count = std::min(chunks_->length, inputs.rows - first);
            multiply(model_->machine(), {model::Form::at_b, gradients.row_range(first, count),
                                         inputs.row_range(first, count), of_weights.view()});
            for (std::size_t row = 0; row < of_weights.rows(); ++row) {
                add_weighted_squares(of_weights.row(row), 0.5 * shares[row], costs);
            }
        }
    }

    const model::Transformer* model_;
    const model::Algebra* algebra_;
    const model::Chunks* chunks_;
    bool fed_back_;
    std::optional<std::size_t> shares_of_;
    std::vector<float> shares_;
};

// The order of columns differs a little between types. These two stand for all.
void discount(Sensitivity& sensitivity, const model::Moment& moment, const model::Machine& machine) {
    const std::size_t columns = moment.diagonal().size();
    const TensorType& type = type_named("Q4_K").fits(columns) ? type_named("Q4_K") : type_named("Q4_0");
    const std::optional<Feedback> feedback = type.fits(columns) ? moment.feedback_for(machine, type) : std::nullopt;
    if (!feedback) {
        return;
    }
    sensitivity.importance.resize(columns);
    for (std::size_t turn = 0; turn < columns; ++turn) {
        const std::size_t column = feedback->order()[turn];
        sensitivity.importance[column] = feedback->costs()[turn];
        sensitivity.product_costs[column] *= feedback->costs()[turn] / moment.diagonal()[column];
    }
}

Sensitivities from_gradients(const model::Transformer& model, const model::Chunks& chunks, bool fed_back) {
    const model::Chunks excerpt = excerpt_of(chunks, 2048, 512);
    CostSums costs(model, excerpt, fed_back);
    run_backwards(model, excerpt,
                  {.head = std::bind_front(&CostSums::add_head, &costs),
                   .matrix = std::bind_front(&CostSums::add_matrix, &costs),
                   .embedding = std::bind_front(&CostSums::add_embedding, &costs)});
    for (const auto& [tensor, sensitivity] : costs.sums) {
        const TensorInfo& info = model.source().tensors()[tensor];
        if (!std::isfinite(sensitivity.divergence(std::vector<double>(info.row_length(), 1)))) {
            throw Error(model.source().path().string(), "the gradients of " + info.name + " overflow 32-bit floats",
                        "the weights or settings are damaged; look for the cause with gguf-inspect");
        }
    }
    return std::move(costs.sums);
}

}  // namespace

double Sensitivity::divergence(std::span<const double> squared_errors) const {
    return std::inner_product(product_costs.begin(), product_costs.end(), squared_errors.begin(), 0.0) +
           std::inner_product(lookup_costs.begin(), lookup_costs.end(), squared_errors.begin(), 0.0);
}

Sensitivities measure_sensitivities(const model::Transformer& model, const model::Chunks& chunks) {
    return from_gradients(model, chunks, false);
}

Sensitivities measure_sensitivities_with_feedback(const model::Transformer& model, const model::Chunks& chunks,
                                                  model::Moment head_inputs, const ProgressListener& listener) {
    Sensitivities sensitivities = from_gradients(model, chunks, true);
    const model::Description& description = model.description();
    head_inputs.damp(description.head.weight == description.embedding.weight);
    discount(sensitivities.at(description.head.weight.value_or(0)), head_inputs, model.machine());

    const model::Chunks excerpt = excerpt_of(chunks, 16384, chunks.length);
    model::PassProgress progress(Stage::calibrating, excerpt.tokens.size(), model.layers(), listener);
    model::Matrix states = model.embed(excerpt);
    model::Runner runner(model, excerpt.length);
    model::Layer layer;
    for (std::size_t index = 0; index < model.layers(); ++index) {
        model.load(index, layer);
        std::map<std::vector<std::string_view>, model::Moment> moments;  // A layer's experts share theirs.
        for (const model::View batch : runner.batches(states.view())) {
            for (const model::Input& input : runner.advance(layer, batch)) {
                moments[input.tensors].add(model.machine(), input.rows);
            }
            progress.add(batch.rows);
        }
        for (auto& [tensors, moment] : moments) {
            moment.damp();
            for (const std::string_view name : tensors) {
                if (const auto found = sensitivities.find(layer.find(name)->tensor); found != sensitivities.end()) {
                    discount(found->second, moment, model.machine());
                }
            }
        }
    }
    return sensitivities;
}

}  // namespace quantlane
