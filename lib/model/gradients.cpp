#include "lib/model/gradients.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "quantizers/random.h"

namespace quantlane::model {
namespace {

float logistic(float x) {
    return 1 / (1 + std::exp(-std::max(x, -60.0F)));
}

float gelu_slope(float x) {
    constexpr float linear = 1.5957691216F;
    constexpr float cubic = linear * 0.044715F;
    const float share = logistic(x * (linear + cubic * x * x));
    return share + x * share * (1 - share) * (linear + 3 * cubic * x * x);
}

// With random signs z, √p z − p (√p · z) has the covariance diag(p) − p pᵀ, and less noise than a sampled token has.
void replace_by_gradient(const Algebra& algebra, std::span<float> logits, std::uint64_t seed, float scale) {
    algebra.softmax(logits, 1);
    const std::vector<float> chances(logits.begin(), logits.end());
    Random random(seed);
    std::uint64_t signs = 0;
    for (std::size_t token = 0; token < logits.size(); ++token) {
        signs = token % 64 == 0 ? random.bits() : signs >> 1U;
        logits[token] = std::sqrt(chances[token]) * scale * (static_cast<float>(signs & 1U) * 2 - 1);
    }
    algebra.add_scaled(chances, -std::accumulate(logits.begin(), logits.end(), 0.0F), logits);
}

// Each step turns the gradients of what it gives into those of what it takes.
class BackwardPass {
public:
    BackwardPass(const Transformer& model, std::size_t chunk_length, const GradientListener& listener)
        : model_(&model),
          machine_(model.machine()),
          length_(chunk_length),
          listener_(&listener),
          runner_(model, chunk_length) {}

    void run(const Chunks& chunks) {
        std::vector<Matrix> entering{model_->embed(chunks)};
        for (std::size_t index = 0; index < model_->layers(); ++index) {
            model_->load(index, layer_);
            runner_.advance(layer_, entering.emplace_back(entering.back()).view());
        }
        Matrix gradients = through_head(entering.back());
        for (std::size_t index = model_->layers(); index-- > 0;) {
            model_->load(index, layer_);
            Matrix middle = entering[index];
            const std::span<const Input> inputs = runner_.advance(layer_, middle.view(), Half::attention);
            const std::vector<Input> attention_inputs(inputs.begin(), inputs.end());
            through_ffn(middle.view(), gradients.view());
            through_attention(entering[index].view(), attention_inputs, gradients.view());
        }
        listener_->embedding(gradients.view());
    }

private:
    [[nodiscard]] Matrix through_head(const Matrix& states) const {
        constexpr std::size_t band_rows = 3072;
        const Description& description = model_->description();
        const std::size_t count = length_ - length_ / 2;
        const float scale = std::sqrt(static_cast<float>(length_) / static_cast<float>(states.rows() * count));
        Matrix inputs = states;
        model_->finish(inputs.view());
        Matrix gradients(states.rows(), states.columns());
        Matrix logits(count, description.vocabulary);
        Matrix band;
        for (std::size_t first = length_ / 2; first < states.rows(); first += length_) {
            model_->logits(inputs.view().row_range(first, count), logits.view());
            machine_.in_pieces(count, 1, [&](std::size_t row, std::size_t) {
                replace_by_gradient(machine_.algebra(), logits.row(row), first + row, scale);
            });
            listener_->head(inputs.view().row_range(first, count), logits.view());
            for (std::size_t token = 0; token < description.vocabulary; token += band_rows) {
                band.resize(std::min(band_rows, description.vocabulary - token), description.width);
                model_->read(description.head.weight.value_or(0), token * description.width, band.values());
                multiply(machine_, {Form::a_b, logits.view().column_range(token, band.rows()), band.view(),
                                    gradients.view().row_range(first, count), true});
            }
        }
        through_norm(model_->output_norm(), states.view(), gradients.view());
        return gradients;
    }

    void through_norm(const Norm& norm, ConstView inputs, View gradients) const {
        const Description& description = model_->description();
        const Algebra& algebra = machine_.algebra();
        const std::size_t size = norm.gain.size();
        const auto centre = [&](std::span<float> values) {
            const float mean = std::accumulate(values.begin(), values.end(), 0.0F) / static_cast<float>(size);
            std::ranges::transform(values, values.begin(), [=](float value) { return value - mean; });
        };
        machine_.in_pieces(inputs.rows * (inputs.columns / size), 1, [&](std::size_t job, std::size_t) {
            const std::size_t column = job / inputs.rows * size;
            const std::span<const float> input = inputs.row(job % inputs.rows).subspan(column, size);
            const std::span<float> gradient = gradients.row(job % inputs.rows).subspan(column, size);
            std::vector<float> x(input.begin(), input.end());
            std::ranges::transform(gradient, norm.gain, gradient.begin(), std::multiplies<>());
            if (description.centred_norm) {
                centre(x);
                centre(gradient);
            }
            const float squares = algebra.dot(x, x) + description.epsilon * static_cast<float>(size);
            algebra.add_scaled(x, -algebra.dot(x, gradient) / squares, gradient);
            const float scale = std::sqrt(static_cast<float>(size) / squares);
            std::ranges::transform(gradient, gradient.begin(), [=](float value) { return value * scale; });
        });
    }

    // Adds to `of_inputs`.
    void through_matrix(const Weights& weights, const Input& input, ConstView of_outputs, View of_inputs) const {
        listener_->matrix(weights, input, of_outputs);
        multiply(machine_, {Form::a_b, of_outputs, weights.of(input.expert), of_inputs, true});
    }

    void through_ffn(ConstView states, View gradients) {
        const std::size_t experts = layer_.up.experts;
        const std::span<const Input> inputs = runner_.look(layer_, states, Step::ffn_down).last(2 * experts);
        Matrix of_normed(states.rows, states.columns);
        for (std::size_t expert = 0; expert < experts; ++expert) {
            const Input& input = inputs[expert];
            if (!layer_.router) {
                through_expert(input, inputs[experts + expert], gradients, of_normed.view());
            } else if (input.rows.rows > 0) {
                Matrix of_outputs(input.rows.rows, states.columns);
                Matrix of_inputs(input.rows.rows, states.columns);
                for (std::size_t row = 0; row < input.rows.rows; ++row) {
                    machine_.algebra().add_scaled(gradients.row(input.tokens[row]), input.shares[row],
                                                  of_outputs.row(row));
                }
                through_expert(input, inputs[experts + expert], of_outputs.view(), of_inputs.view());
                for (std::size_t row = 0; row < input.rows.rows; ++row) {
                    machine_.algebra().add_scaled(of_inputs.row(row), 1, of_normed.row(input.tokens[row]));
                }
            }
        }
        through_norm(layer_.ffn_norm, states, of_normed.view());
        add_rows(machine_, of_normed.view(), 1, gradients);
    }

    void through_expert(const Input& input, const Input& inner, ConstView of_outputs, View of_inputs) const {
        Matrix of_inner(inner.rows.rows, inner.rows.columns);
        through_matrix(layer_.down, inner, of_outputs, of_inner.view());

        // These two hold the values, and then their gradients.
        Matrix ups(of_inner.rows(), of_inner.columns());
        Matrix gates(of_inner.rows(), layer_.gate.outputs());
        multiply(machine_, layer_.up.applied(input.rows, ups.view(), input.expert));
        if (layer_.gate) {
            multiply(machine_, layer_.gate.applied(input.rows, gates.view(), input.expert));
        }
        machine_.in_pieces(ups.values().size(), 1 << 16, [&](std::size_t first, std::size_t count) {
            for (std::size_t i = first; i < first + count; ++i) {
                float& up = ups.values()[i];
                if (!layer_.gate) {
                    up = of_inner.values()[i] * gelu_slope(up);
                    continue;
                }
                const float gate = gates.values()[i];
                const float share = logistic(gate);
                gates.values()[i] = of_inner.values()[i] * up * share * (1 + gate * (1 - share));
                up = of_inner.values()[i] * gate * share;
            }
        });
        through_matrix(layer_.up, input, ups.view(), of_inputs);
        if (layer_.gate) {
            through_matrix(layer_.gate, input, gates.view(), of_inputs);
        }
    }

    void through_attention(ConstView states, std::span<const Input> inputs, View gradients) const {
        const Description& description = model_->description();
        const std::size_t query_size = description.heads * description.head_size;
        const std::size_t key_size = description.kv_heads * description.head_size;
        Matrix of_attended(states.rows, query_size);
        through_matrix(layer_.attention_output, inputs.back(), gradients, of_attended.view());

        Matrix of_heads = through_heads(of_attended.view());
        if (description.positions != Positions::learned) {
            runner_.rotate(of_heads.view().column_range(0, query_size + key_size), -1);
        }
        if (!layer_.query_norm.gain.empty()) {
            Matrix raw(of_heads.rows(), of_heads.columns());
            project(machine_, layer_, inputs.front().rows, raw.view());
            through_norm(layer_.query_norm, raw.view().column_range(0, query_size),
                         of_heads.view().column_range(0, query_size));
            through_norm(layer_.key_norm, raw.view().column_range(query_size, key_size),
                         of_heads.view().column_range(query_size, key_size));
        }

        Matrix of_normed(states.rows, states.columns);
        std::size_t column = 0;
        for (const Weights* weights : {&layer_.qkv, &layer_.query, &layer_.key, &layer_.value}) {
            if (*weights) {
                through_matrix(*weights, inputs.front(), of_heads.view().column_range(column, weights->outputs()),
                               of_normed.view());
                column += weights->outputs();
            }
        }
        through_norm(layer_.attention_norm, states, of_normed.view());
        add_rows(machine_, of_normed.view(), 1, gradients);
    }

    // One thread takes all the queries that share a key.
    [[nodiscard]] Matrix through_heads(ConstView of_attended) const {
        const Description& model = model_->description();
        const Algebra& algebra = machine_.algebra();
        const float scale = 1 / std::sqrt(static_cast<float>(model.head_size));
        const std::size_t group = model.heads / model.kv_heads;
        const ConstView heads = runner_.heads();
        Matrix result(heads.rows, heads.columns);
        machine_.in_pieces(heads.rows / length_ * model.kv_heads, 1, [&](std::size_t job, std::size_t) {
            const auto part = [&](auto matrix, std::size_t head) {
                return matrix.row_range(job / model.kv_heads * length_, length_)
                    .column_range(head * model.head_size, model.head_size);
            };
            const std::size_t first_query = job % model.kv_heads * group;
            const std::size_t key = model.heads + job % model.kv_heads;
            const std::size_t value = key + model.kv_heads;
            Matrix scores(length_, length_);
            Matrix of_scores(length_, length_);
            for (std::size_t query = first_query; query < first_query + group; ++query) {
                attention_scores(algebra, part(heads, query), part(heads, key), scores.view());
                multiply(algebra,
                         {Form::at_b, scores.view(), part(of_attended, query), part(result.view(), value), true});
                multiply(algebra, {Form::a_bt, part(of_attended, query), part(heads, value), of_scores.view()});
                for (std::size_t row = 0; row < length_; ++row) {
                    const float mean = algebra.dot(scores.row(row), of_scores.row(row));
                    std::ranges::transform(of_scores.row(row), scores.row(row), of_scores.row(row).begin(),
                                           [=](float gradient, float score) {
                                               return score > 1e-12F ? score * (gradient - mean) * scale : 0;
                                           });
                }
                multiply(algebra, {Form::a_b, of_scores.view(), part(heads, key), part(result.view(), query)});
                multiply(algebra, {Form::at_b, of_scores.view(), part(heads, query), part(result.view(), key), true});
            }
        });
        return result;
    }

    const Transformer* model_;
    Machine machine_;
    std::size_t length_;
    const GradientListener* listener_;
    Runner runner_;
    Layer layer_;
};

}  // namespace

void run_backwards(const Transformer& model, const Chunks& chunks, const GradientListener& listener) {
    BackwardPass(model, chunks.length, listener).run(chunks);
}

}  // namespace quantlane::model
