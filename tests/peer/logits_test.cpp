// Each imported architecture must compute in llama.cpp what its checkpoint computes in the transformers library.
//
// The checkpoints are seeded, and logits.txt holds what transformers made of them, so this needs no PyTorch.
// `scripts/check_logits.py --store` writes that file again.
#include <cmath>
#include <map>
#include <sstream>

#include "lib/import/open_source.h"
#include "lib/model/runner.h"
#include "lib/vocab/encoder.h"
#include "tests/support/catch.h"
#include "tests/support/checkpoints.h"
#include "tests/support/models.h"
#include "tests/support/peer.h"

namespace quantlane::test {
namespace {

constexpr const char* logits_text = "Whether the weather is cold, or whether the weather is hot, we'll weather it";

Checkpoint with_settings(Checkpoint checkpoint, const Members& settings) {
    for (const auto& [key, value] : settings) {
        checkpoint.config[key] = value;
    }
    return checkpoint;
}

// Each block's F32 matrices become seeded codes, with a scale for each 16 by 16 of them.
Checkpoint with_fp8_blocks(const Checkpoint& model) {
    Checkpoint narrow =
        with_settings(model, {{"quantization_config", R"({"quant_method": "fp8", "weight_block_size": [16, 16]})"}});
    for (const auto& [name, tensor] : model.tensors) {
        if (name.ends_with("_proj.weight")) {
            std::string codes;
            for (std::size_t at = 1; at < tensor.bytes.size(); at += sizeof(float)) {
                codes += static_cast<char>(static_cast<unsigned char>(tensor.bytes[at]) & 0xBFU);  // Below 2 in size.
            }
            narrow.tensors[name] = {"F8_E4M3", tensor.shape, codes};
            narrow.add(name + "_scale_inv", {tensor.shape[0] / 16, tensor.shape[1] / 16}, "F32", 0.2F);
        }
    }
    return narrow;
}

std::map<std::string, Checkpoint> seeded_checkpoints() {
    const CheckpointShape dense{.width = 64, .dtype = "BF16"};
    const CheckpointShape sparse{.width = 64, .experts = 11};
    const auto scaled = [](const Checkpoint& model, const std::string& scaling) {
        return with_settings(model, {{"rope_scaling", scaling}});
    };
    const std::string linear = R"({"rope_type": "linear", "factor": 4.0})";
    const std::string longrope = R"({"type": "longrope",
        "long_factor": [1, 2, 3, 4, 5, 6], "short_factor": [1.5, 1.25, 1, 2, 1, 3]})";
    return {
        {"gpt2", with_settings(make_gpt2(dense), {{"model_type", R"("gpt2")"}})},
        {"llama3", scaled(make_llama(dense), R"({"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0,
            "high_freq_factor": 4.0, "original_max_position_embeddings": 128})")},
        {"llama-linear", scaled(make_llama(dense), linear)},
        {"mistral", with_settings(make_llama(dense),
                                  {{"architectures", R"(["MistralForCausalLM"])"}, {"model_type", R"("mistral")"}})},
        {"mixtral", make_llama(sparse)},
        {"qwen2", make_qwen2(dense)},
        {"qwen3-fp8", with_fp8_blocks(make_qwen3({.width = 64}))},
        {"qwen3-yarn", scaled(make_qwen3(dense), R"({"rope_type": "yarn", "factor": 4.0, "attention_factor": 1.3,
            "original_max_position_embeddings": 128})")},
        {"qwen3moe", make_qwen3(sparse)},
        {"gemma3",
         with_settings(make_gemma3({.blocks = 7, .width = 64, .dtype = "BF16"}), {{"rope_scaling", linear},
                                                                                  {"rope_local_base_freq", "500.0"},
                                                                                  {"query_pre_attn_scalar", "24"},
                                                                                  {"final_logit_softcapping", "3.0"}})},
        {"phi3-long", with_settings(scaled(make_phi3(dense), longrope),
                                    {{"partial_rotary_factor", "0.75"}, {"original_max_position_embeddings", "32"}})},
        {"phi3-short", with_settings(scaled(make_phi3(dense), longrope),
                                     {{"partial_rotary_factor", "0.75"}, {"original_max_position_embeddings", "256"}})},
    };
}

// The first few of the last token.
std::vector<float> stored_logits(const std::string& name) {
    std::istringstream lines(read_file(QUANTLANE_SOURCE_DIR "/tests/peer/logits.txt"));
    std::vector<float> logits;
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(name + ' ')) {
            std::istringstream numbers(line.substr(name.size()));
            for (float logit = 0; numbers >> logit;) {
                logits.push_back(logit);
            }
        }
    }
    return logits;
}

std::vector<float> last_logits_in_peer(const Checkpoint& checkpoint) {
    const TempFolder folder;
    checkpoint.write(folder.path());
    run_quantize(folder.path(), "F32", folder / "F32.gguf");
    std::vector<float> logits = peer_logits(folder / "F32.gguf", logits_text);
    logits.erase(logits.begin(), logits.end() - static_cast<std::ptrdiff_t>(CheckpointShape().vocabulary));
    return logits;
}

TEST_CASE("every architecture gives the logits that transformers gives") {
    if (skip_without_peer()) {
        return;
    }
    for (const auto& entry : seeded_checkpoints()) {
        const std::string& name = entry.first;
        const std::vector<float> expected = stored_logits(name);
        const std::vector<float> logits = last_logits_in_peer(entry.second);
        // llama.cpp takes GELU from a table of 16-bit floats.
        const float limit = name == "gpt2" || name == "gemma3" ? 2e-3F : 5e-5F;
        CAPTURE(name);
        REQUIRE(expected.size() == 12);
        for (std::size_t token = 0; token < expected.size(); ++token) {
            CHECK(std::abs(logits[token] - expected[token]) < limit);
        }
    }
}

TEST_CASE("our own forward pass gives the logits that transformers gives") {
    for (const auto& [name, checkpoint] : seeded_checkpoints()) {
        INFO(name);
        const TempFolder folder;
        checkpoint.write(folder.path());
        const auto source = open_source(folder.path());
        REQUIRE(model::can_run(*source) == !(name.starts_with("gemma") || name.starts_with("phi")));
        if (!model::can_run(*source)) {
            continue;
        }
        const vocab::Vocabulary vocabulary(name, source->metadata());
        const vocab::TokenIds tokens = vocab::Encoder(vocabulary).encode(logits_text);
        const model::Transformer transformer(*source, {});
        const model::Matrix states = run_layers(transformer, {tokens.size(), tokens});
        model::Matrix logits(1, transformer.description().vocabulary);
        transformer.logits(states.view().row_range(tokens.size() - 1, 1), logits.view());
        CHECK(std::ranges::equal(logits.row(0).first(12), stored_logits(name),
                                 [](float ours, float stored) { return std::abs(ours - stored) < 5e-5F; }));
    }
}

// Hidden: the script runs it, in an empty folder.
TEST_CASE("the seeded checkpoints are saved for transformers to read", "[.][save-checkpoints]") {
    for (auto& [name, checkpoint] : seeded_checkpoints()) {
        checkpoint.files["text"] = logits_text;
        checkpoint.write(name);
        CHECK(open_source(name)->metadata().contains("general.architecture"));
    }
}

}  // namespace
}  // namespace quantlane::test
