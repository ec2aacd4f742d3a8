// gguf-eval and --calibrate against llama-perplexity and llama-imatrix. bench/tables/forward.sh uses real models.
#include <cmath>

#include "formats/imatrix.h"
#include "tests/model/seeded.h"
#include "tests/support/catch.h"
#include "tests/support/peer.h"

namespace quantlane::test {
namespace {

// With experts, and with BOS at the start of each chunk.
Checkpoint forward_model(bool routed) {
    Checkpoint checkpoint =
        routed ? make_qwen3({.width = 64, .inner = 64, .experts = 4}) : make_llama({.width = 64, .inner = 64});
    if (!routed) {
        checkpoint.files["tokenizer_config.json"] = R"({"add_bos_token": true})";
    }
    return checkpoint;
}

Words on_text(const Workspace& space, const std::string& file, const Words& more) {
    Words words{"-m",  space / file, "-f", space / "text.txt", "-c", "64", "-t", "1", "-fa", "off", "-ctk",
                "f32", "-ctv",       "f32"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

TEST_CASE("gguf-eval gives llama-perplexity's figures") {
    if (skip_without_peer()) {
        return;
    }
    const ModelWorkspace space("gguf-eval", forward_model(false));
    run_quantize(space / "model", "F32", space / "F32.gguf");
    run_quantize(space / "model", "Q4_0", space / "Q4_0.gguf", {"--pure"});
    const std::string base =
        run_peer("llama-perplexity", on_text(space, "F32.gguf", {"--kl-divergence-base", space / "kld"}));
    const std::string peer = run_peer(
        "llama-perplexity", on_text(space, "Q4_0.gguf", {"--kl-divergence-base", space / "kld", "--kl-divergence"}));
    const std::string ours = space.succeeds({"Q4_0.gguf", "--base", "F32.gguf", "--text", "text.txt", "-c", "64"}).out;
    const auto gap = [&](const std::string& label, const std::string& other, const std::string& other_label) {
        return std::abs(number_after(ours, label) / number_after(other, other_label) - 1);
    };
    CHECK(gap("perplexity", base, "Final estimate: PPL") < 0.0001);
    CHECK(gap("+/-", base, "+/-") < 0.001);
    CHECK(gap("KL divergence", peer, "Mean    KLD") < 0.02);
    CHECK(gap("90% are below", peer, "90.0%   KLD") < 0.05);
    CHECK(gap("same top token", peer, "Same top p:") < 0.02);
}

TEST_CASE("calibration gives llama-imatrix's statistics, in a file that llama-quantize reads") {
    if (skip_without_peer()) {
        return;
    }
    const ModelWorkspace space("quantize", forward_model(GENERATE(false, true)));
    space.succeeds({"model", "-t", "F32", "-o", "F32.gguf", "--calibrate", "text.txt", "--chunk-size", "64",
                    "--save-imatrix", "ours.gguf"});
    run_peer("llama-imatrix", on_text(space, "F32.gguf", {"-o", space / "peer.gguf", "--process-output"}));
    const Imatrix ours = read_imatrix(space / "ours.gguf");
    const Imatrix peer = read_imatrix(space / "peer.gguf");
    REQUIRE(ours.counts == peer.counts);
    for (const auto& [name, values] : peer.entries) {
        INFO(name);
        CHECK(std::ranges::equal(values, ours.entries.at(name),
                                 [](float a, float b) { return std::abs(a / b - 1) < 0.001; }));
    }
    const std::string log = run_peer(
        "llama-quantize", {"--imatrix", space / "ours.gguf", space / "F32.gguf", space / "out.gguf", "Q4_0", "1"});
    check_contains(log, {"loaded " + std::to_string(ours.entries.size()) + " importance matrix entries"});
}

}  // namespace
}  // namespace quantlane::test
