// The forward pass, one layer and one batch of chunks at a time:
//
//     Matrix states = model.embed(chunks);
//     Runner runner(model, chunks.length);
//     Layer layer;
//     for (std::size_t index = 0; index < model.layers(); ++index) {
//         model.load(index, layer);
//         for (const View batch : runner.batches(states.view())) { use(runner.look(layer, batch)); }
//         ... change the layer's weights ...
//         for (const View batch : runner.batches(states.view())) { runner.advance(layer, batch); }
//     }
//     model.finish(states.view());
//
// The threads work within a call. Two runners can hold the inputs of two models for the same tokens.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "lib/model/transformer.h"

namespace quantlane::model {

// The places in a layer where matrices take their input, in order.
enum class Step : std::uint8_t { attention, attention_output, ffn, ffn_down };

// What some matrices of a layer multiply in one batch.
struct Input {
    Step step = Step::attention;
    std::vector<std::string_view> tensors;  // Query, key and value share theirs, and so do gate and up.
    ConstView rows;                         // One for each token that gets here, which for an expert may be none.
    std::size_t expert = 0;
    std::size_t experts = 1;
    std::span<const std::uint32_t> tokens{};  // For an expert, the row in the batch that each of `rows` stems from.
};

class Runner {
public:
    Runner(const Transformer& model, std::size_t chunk_length);

    // Cuts the states of whole chunks into batches of about 2,048 tokens.
    [[nodiscard]] std::vector<View> batches(View states) const;

    // Takes a batch through the layer, in place. The result has every expert, and is in the same order for every
    // batch. It points into the layer and the runner, and lasts until the next call.
    std::span<const Input> advance(const Layer& layer, View batch);

    // The same, but leaves the batch as it is, and stops once it has the inputs of step `last`.
    std::span<const Input> look(const Layer& layer, ConstView batch, Step last = Step::ffn_down);

    // After look(): the batch, with what the steps before `last` have added to it.
    [[nodiscard]] ConstView looked_states() const { return copy_.view(); }

private:
    void run(const Layer& layer, View batch, std::optional<Step> last);
    void project_heads(const Layer& layer);
    void rotate(View heads) const;
    void attend();
    void choose_experts(const Layer& layer);
    void expand(const Layer& layer, std::span<const Input> shares);
    void contract(const Layer& layer, std::span<const Input> shares, View batch);

    const Transformer* model_;
    std::size_t chunk_length_;
    Matrix rope_;
    std::vector<Input> inputs_;

    Matrix copy_;
    Matrix attention_input_;
    Matrix heads_;  // Queries, then keys, then values.
    Matrix attended_;
    Matrix ffn_input_;
    Matrix gates_;
    Matrix inner_;

    // With experts, these have a row for each pair of a token and an expert that it chose, sorted by expert.
    Matrix routed_input_;
    Matrix routed_output_;
    std::vector<std::uint32_t> routed_tokens_;
    std::vector<float> routed_shares_;
    Matrix router_logits_;
};

// Called after each batch of each layer, with the number of its tokens.
using BatchListener = std::function<void(std::span<const Input>, std::size_t)>;

// The whole pass. Gives the head's inputs, a row for each token.
Matrix run_layers(const Transformer& model, const Chunks& chunks, const BatchListener& listener = {});

}  // namespace quantlane::model
