#include "lib/model/evaluation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/error.h"
#include "lib/model/pass_progress.h"
#include "lib/model/runner.h"

namespace quantlane::model {
namespace {

constexpr std::size_t logit_rows = 256;

void require_same_tokens(const Transformer& base, const Transformer& other, const Chunks& chunks) {
    const auto refuse = [&](std::string_view difference) {
        throw Error(other.source().path().string(),
                    fmt::format("its vocabulary is not that of {}: {}", base.source().path().string(), difference),
                    "give the model that it was made from as the base");
    };
    if (other.description().vocabulary != base.description().vocabulary) {
        refuse(fmt::format("it has {} tokens, not {}", other.description().vocabulary, base.description().vocabulary));
    }
    const auto strings_of = [](const Transformer& model) {
        auto strings = model.source().metadata().get_array<std::string_view>("tokenizer.ggml.tokens");
        return std::move(strings).value_or(std::vector<std::string_view>());
    };
    const std::vector<std::string_view> ours = strings_of(base);
    const std::vector<std::string_view> theirs = strings_of(other);
    for (const std::uint32_t token : chunks.tokens) {
        if (token < ours.size() && (token >= theirs.size() || theirs[token] != ours[token])) {
            refuse(fmt::format("token {} differs", token));
        }
    }
}

// The places in `chunks.tokens` whose successor is predicted.
std::vector<std::size_t> scored_places(const Chunks& chunks) {
    std::vector<std::size_t> places;
    for (std::size_t start = 0; start < chunks.tokens.size(); start += chunks.length) {
        for (std::size_t position = chunks.length / 2; position + 1 < chunks.length; ++position) {
            places.push_back(start + position);
        }
    }
    return places;
}

Matrix rows_at(const Matrix& all, std::span<const std::size_t> places) {
    Matrix chosen(places.size(), all.columns());
    for (std::size_t row = 0; row < places.size(); ++row) {
        std::ranges::copy(all.row(places[row]), chosen.row(row).begin());
    }
    return chosen;
}

// Turns the logits into log-probabilities.
Prediction predict(const Transformer& model, std::span<float> logits, std::uint32_t next) {
    const Algebra& algebra = model.machine().algebra();
    if (!std::isfinite(algebra.dot(logits, logits))) {
        throw Error(model.source().path().string(), "its logits overflow 32-bit floats",
                    "the weights or settings are damaged; look for the cause with gguf-inspect");
    }
    std::size_t top = 0;
    float best = logits[0];
    float second = -INFINITY;
    for (std::size_t token = 1; token < logits.size(); ++token) {
        if (logits[token] > second) [[unlikely]] {
            second = std::min(best, logits[token]);
            top = logits[token] > best ? token : top;
            best = logits[top];
        }
    }
    algebra.log_softmax(logits);
    return {.loss = -logits[next], .top = top, .margin = best - second};
}

}  // namespace

std::vector<Predictions> evaluate(std::span<const Transformer> models, const Chunks& chunks,
                                  const ProgressListener& listener) {
    std::size_t steps = 0;
    for (const Transformer& model : models) {
        steps += model.layers() + 1;
    }
    for (const Transformer& other : models.subspan(1)) {
        require_same_tokens(models.front(), other, chunks);
    }
    PassProgress progress(Stage::scoring, chunks.tokens.size(), steps, listener);

    std::vector<Predictions> results(models.size());
    Matrix base_logits;
    Matrix other_logits;
    for (const Chunks& round : chunks.rounds()) {
        const std::vector<std::size_t> places = scored_places(round);
        std::vector<Matrix> head_inputs;
        for (const Transformer& model : models) {
            head_inputs.push_back(
                rows_at(run_layers(model, round, [&](auto, std::size_t tokens) { progress.add(tokens); }), places));
        }
        for (std::size_t first = 0; first < places.size(); first += logit_rows) {
            const std::size_t count = std::min(logit_rows, places.size() - first);
            for (std::size_t index = 0; index < models.size(); ++index) {
                const Transformer& model = models[index];
                const View logits =
                    (index == 0 ? base_logits : other_logits).resize(count, model.description().vocabulary);
                model.logits(head_inputs[index].view().row_range(first, count), logits);

                results[index].resize(results[index].size() + count);
                const std::span<Prediction> added = std::span(results[index]).last(count);
                model.machine().in_pieces(count, 1, [&](std::size_t row, std::size_t) {
                    added[row] = predict(model, logits.row(row), round.tokens[places[first + row] + 1]);
                    if (index > 0) {
                        const float divergence =
                            model.machine().algebra().divergence(base_logits.row(row), logits.row(row));
                        added[row].divergence = std::max(divergence, 0.0F);  // Only rounding can make it negative.
                    }
                });
                progress.add(count * round.tokens.size() / places.size());
            }
        }
    }
    return results;
}

}  // namespace quantlane::model
