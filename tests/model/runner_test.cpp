// tests/peer holds the forward pass to other programs' results. These tests hold it to its own promises.
#include "lib/model/runner.h"

#include <algorithm>
#include <cmath>

#include "lib/import/open_source.h"
#include "lib/model/calibration.h"
#include "lib/model/scores.h"
#include "lib/source/gguf_source.h"
#include "tests/model/seeded.h"
#include "tests/support/catch.h"
#include "tests/support/peer.h"
#include "tests/support/refusal.h"

namespace quantlane::test {
namespace {

struct Opened {
    Opened(const Checkpoint& checkpoint, std::size_t text_bytes) {
        checkpoint.write(folder.path());
        source = open_source(folder.path());
        chunks = model::cut_into_chunks({"text", seeded_lines(text_bytes)}, *source, {.length = 100});
    }

    TempFolder folder;
    std::unique_ptr<Source> source;
    model::Chunks chunks;
};

TEST_CASE("the threads change no bit of a pass, and a chunk's result hardly depends on the others") {
    const Opened opened(GENERATE(make_gpt2(), make_qwen3({.experts = 5})), 2250);  // Two batches.
    const model::Transformer alone(*opened.source, {.threads = 1});
    const model::Matrix states = run_layers(alone, opened.chunks);
    const model::Transformer several(*opened.source, {.threads = 3});
    CHECK(std::ranges::equal(states.values(), run_layers(several, opened.chunks).values()));

    for (const Backend backend : available_backends()) {
        const model::Matrix last =
            run_layers(model::Transformer(*opened.source, {backend}), opened.chunks.slice(21, 1));
        CHECK(std::ranges::equal(last.values(), states.values().last(last.values().size()),
                                 [](float a, float b) { return std::abs(a - b) < 1e-4; }));
    }
}

TEST_CASE("a caller sees the inputs of every matrix, and may replace weights before the layer runs") {
    const Opened opened(GENERATE(make_gpt2(), make_llama({.experts = 5})), 250);
    const model::Transformer transformer(*opened.source, {});
    model::Runner runner(transformer, opened.chunks.length);
    model::Layer layer;
    transformer.load(1, layer);
    model::Matrix states = transformer.embed(opened.chunks);
    const model::Matrix before = states;

    std::map<std::string_view, std::size_t> rows;
    for (const model::Step last : {model::Step::attention_output, model::Step::ffn_down}) {
        for (const model::Input& input : runner.look(layer, states.view(), last)) {
            for (const std::string_view tensor : input.tensors) {
                REQUIRE(layer.find(tensor) != nullptr);
                CHECK(input.rows.columns == layer.find(tensor)->values.columns());
                rows[tensor] += input.rows.rows;
            }
        }
    }
    for (const model::Weights* weights : layer.matrices()) {
        CHECK(rows[weights->name] ==
              states.rows() * (weights->experts > 1 ? transformer.description().experts_used : 1));
    }
    CHECK(runner.look(layer, states.view(), model::Step::attention_output).back().step ==
          model::Step::attention_output);
    CHECK(std::ranges::equal(states.values(), before.values()));

    // Without these two, a layer adds nothing.
    for (model::Weights* weights : {&layer.attention_output, &layer.down}) {
        std::ranges::fill(weights->values.values(), 0.0F);
        weights->bias.clear();
    }
    runner.advance(layer, states.view());
    CHECK(std::ranges::equal(states.values(), before.values()));
}

TEST_CASE("a text of several rounds gives what its rounds give one by one") {
    const Opened opened(make_llama({.blocks = 1, .width = 8, .inner = 8, .heads = 1, .kv_heads = 1}), 16550);
    const std::vector<model::Chunks> rounds = opened.chunks.rounds();
    REQUIRE(rounds.size() == 2);
    const model::Transformer transformer(*opened.source, {});
    const model::Predictions whole = evaluate({&transformer, 1}, opened.chunks).front();
    const model::Predictions tail = evaluate({&transformer, 1}, rounds[1]).front();
    REQUIRE(whole.size() == 165 * 49);
    CHECK(std::ranges::equal(std::span(whole).last(tail.size()), tail, {}, &model::Prediction::loss,
                             &model::Prediction::loss));

    const std::string& head = transformer.head_name();
    Imatrix merged = calibrate(transformer, rounds[0]);
    merge_imatrix(merged, calibrate(transformer, rounds[1]));
    const Imatrix together = calibrate(transformer, opened.chunks);
    CHECK(together.counts.at(head) == std::vector<float>{16500});
    CHECK(merged.counts == together.counts);
    CHECK(std::ranges::equal(merged.entries.at(head), together.entries.at(head),
                             [](float a, float b) { return std::abs(a / b - 1) < 1e-5; }));
}

TEST_CASE("a model that the pass would get wrong is refused") {
    const TempFolder folder;
    make_llama().write(folder / "model");
    run_quantize(folder / "model", "F32", folder / "F32.gguf");
    const GgufSource good(folder / "F32.gguf");
    const auto refused = [&](const auto& change, std::initializer_list<std::string_view> words) {
        Model changed{good.metadata(), good.tensors(), {}};
        change(changed);
        changed.write(folder / "changed.gguf");
        const GgufSource source(folder / "changed.gguf");
        check_refused(
            [&] {
                run_layers(model::Transformer(source, {}), {8, std::vector<std::uint32_t>(8, 259)});
            },
            words);
    };
    refused([](Model& m) { m.metadata.set("general.architecture", "mamba"); }, {"mamba", "qwen3", "--imatrix"});
    refused([](Model& m) { m.add("blk.0.ffn_up_shexp.weight", {32, 48}); }, {"blk.0.ffn_up_shexp.weight"});
    refused([](Model& m) { m.tensor("blk.1.attn_v.weight").name = "other"; }, {"blk.1.attn_v.weight is missing"});
    refused([](Model& m) { m.tensor("blk.0.attn_k.weight").shape = {32, 8}; }, {"32 x 8", "32 x 16"});
    refused([](Model& m) { m.metadata.set("llama.attention.head_count", 0U); }, {"head_count"});
    refused([](Model& m) { m.metadata.set("llama.attention.head_count_kv", 3U); }, {"4 heads", "3 key heads"});
    refused([](Model& m) { m.metadata.set("llama.rope.dimension_count", 64U); }, {"rope.dimension_count"});
    refused([](Model& m) { m.metadata.set("llama.rope.scaling.type", "longrope"); }, {"longrope"});
    refused([](Model& m) { m.weights("blk.1.ffn_up.weight")[7] = NAN; }, {"blk.1.ffn_up.weight", "not finite"});
    refused(
        [](Model& m) {
            for (const char* name : {"blk.1.ffn_up.weight", "blk.1.ffn_down.weight"}) {
                std::ranges::fill(m.weights(name), 1e17F);
            }
        },
        {"overflow"});
    refused(
        [](Model& m) {
            m.tensor("token_embd.weight").shape = m.tensor("output.weight").shape = {32, 100};
        },
        {"token 259", "100 rows"});
}

TEST_CASE("scores of known predictions") {
    model::Predictions base;
    model::Predictions other;
    for (int token = 0; token <= 100; ++token) {
        base.push_back({.loss = 2, .margin = token < 20 ? 0.05F : 2.0F});
        other.push_back({.loss = 3, .top = token < 5 ? 1U : 0U, .divergence = static_cast<float>(100 - token)});
    }
    const auto near = [](model::Estimate estimate, double value, double error) {
        return std::abs(estimate.value - value) < 1e-3 && std::abs(estimate.error - error) < 1e-3;
    };
    const model::Difference difference = model::difference_of(base, other);
    CHECK(near(model::perplexity_of(base), 7.389, 0));
    CHECK(near(difference.perplexity_ratio, 2.718, 0));
    CHECK(near(difference.divergence, 50, 2.9155));
    CHECK(near(difference.tail[1], 90, 2.985));
    CHECK(difference.largest_divergence == 100);
    CHECK(near(difference.agreement, 96.0 / 101, 0.0219));
    CHECK(near(difference.bands.front().share, 0.25, 0.0952));
    CHECK(near(difference.bands.back().share, 0, 0.0061));
    CHECK(difference.bands[2].tokens == 0);
}

}  // namespace
}  // namespace quantlane::test
