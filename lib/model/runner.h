// The forward pass, one layer and one batch of chunks at a time:
//
//     Matrix states = model.embed(chunks);
//     Runner runner(model, chunks.length);
//     Layer layer;
//     for (std::size_t index = 0; index < model.layers(); ++index) {
//         model.load(index, layer);
//         for (const View batch : runner.batches(states.view())) { use(runner.advance(layer, batch)); }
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

// Each half of a layer reads the states and adds to them.
enum class Half : std::uint8_t { attention, ffn };

// The places in a layer where matrices take their input, in order.
enum class Step : std::uint8_t { attention, attention_output, ffn, ffn_down };

// What some matrices of a layer multiply in one batch.
struct Input {
    Step step = Step::attention;
    std::vector<std::string_view> tensors;  // Query, key and value share theirs, and so do gate and up.
    ConstView rows;                         // One for each token that gets here, which for an expert may be none.
    std::size_t expert = 0;
    std::size_t experts = 1;
    std::span<const std::uint32_t> tokens{};  // For an expert, the row in the batch that each of `rows` stems from,
    std::span<const float> shares{};          // and what the expert's output for it is multiplied by.
};

class Runner {
public:
    Runner(const Transformer& model, std::size_t chunk_length);

    // Cuts the states of whole chunks into batches of about 2,048 tokens.
    [[nodiscard]] std::vector<View> batches(View states) const;

    // Takes a batch through the layer, in place. The result has every expert, and is in the same order for every
    // batch. It points into the layer and the runner, and lasts until the next call.
    std::span<const Input> advance(const Layer& layer, View batch);

    std::span<const Input> advance(const Layer& layer, View batch, Half half);

    // Leaves the batch as it is, and runs one half until it has the inputs of step `last`. For the second half, the
    // batch has been through the first.
    std::span<const Input> look(const Layer& layer, ConstView batch, Step last);

    // Of the last batch that has met the attention: its queries, keys and values, side by side.
    [[nodiscard]] ConstView heads() const { return heads_.view(); }

    // Applies rope. A direction of -1 applies its transpose.
    void rotate(View heads, float direction = 1) const;

private:
    void start_attention(const Layer& layer, ConstView batch, Step last);
    void start_ffn(const Layer& layer, ConstView batch, Step last);
    void add_half(const Layer& layer, View batch, Half half);
    void project_heads(const Layer& layer);
    void attend();
    void choose_experts(const Layer& layer);
    void expand(const Layer& layer, std::span<const Input> shares);
    void contract(const Layer& layer, std::span<const Input> shares, View batch);

    const Transformer* model_;
    std::size_t chunk_length_;
    Matrix rope_;
    std::vector<Input> inputs_;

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

// Fills `scores` with how much each of the last queries of one head attends to each of the keys.
void attention_scores(const Algebra& algebra, ConstView queries, ConstView keys, View scores);

// Writes the queries, keys and values side by side, before any norm or rope.
void project(const Machine& machine, const Layer& layer, ConstView inputs, View heads);

// Called after each batch of each layer, with the number of its tokens.
using BatchListener = std::function<void(std::span<const Input>, std::size_t)>;

// The whole pass. Gives the head's inputs, a row for each token.
Matrix run_layers(const Transformer& model, const Chunks& chunks, const BatchListener& listener = {});

}  // namespace quantlane::model
