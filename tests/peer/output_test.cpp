// What llama.cpp makes of the files that `quantize` writes.
#include <cmath>

#include "bench/ggml_peer.h"
#include "formats/registry.h"
#include "lib/plan/presets.h"
#include "lib/source/gguf_source.h"
#include "quantizers/codec.h"
#include "tests/support/catch.h"
#include "tests/support/checkpoints.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"
#include "tests/support/peer.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;

// A TQ3P block is three planes of 64 bytes, then their three scales. A plane followed by its scale is a TQ2_0 block.
std::vector<float> sum_of_tq2_0_planes(std::span<const std::byte> blocks) {
    std::vector<float> sum(blocks.size() / 198 * 256);
    for (std::size_t plane = 0; plane < 3; ++plane) {
        std::vector<std::byte> single;
        for (std::size_t start = 0; start < blocks.size(); start += 198) {
            for (const auto part :
                 {blocks.subspan(start + 64 * plane, 64), blocks.subspan(start + 192 + 2 * plane, 2)}) {
                single.insert(single.end(), part.begin(), part.end());
            }
        }
        const std::vector<float> weights = GgmlPeer(cache_path("peer")).decode(type_named("TQ2_0"), single);
        for (std::size_t i = 0; i < sum.size(); ++i) {
            sum[i] += weights[i];
        }
    }
    return sum;
}

TEST_CASE("llama.cpp checks, loads and runs every preset whose type it knows") {
    const fs::path text = cache_path("text/calibration.txt");
    if (skip_without_peer() || skip_without(text)) {
        return;
    }
    const TempFolder folder;
    const fs::path checkpoint = folder / "checkpoint";
    const fs::path imatrix = folder / "imatrix.gguf";
    const fs::path model = folder / "model.gguf";
    const fs::path excerpt = folder / "excerpt.txt";
    write_file(excerpt, read_file(text).substr(0, 2000));
    make_llama({.width = 256, .inner = 256, .experts = GENERATE(0U, 4U)}).write(checkpoint);
    run_quantize(checkpoint, "F16", folder / "F16.gguf");
    run_peer("llama-imatrix", {"-m", folder / "F16.gguf", "-f", excerpt, "-c", "128", "-o", imatrix});
    const auto loads_and_runs = [&] {
        const std::string log =
            run_peer("llama-perplexity", {"-m", model, "--check-tensors", "-f", excerpt, "-c", "64", "--chunks", "1"});
        return std::isfinite(number_after(log, "Final estimate: PPL"));
    };

    for (const Preset& preset : presets()) {
        if (!GgmlPeer::knows(*preset.base)) {
            continue;
        }
        CAPTURE(preset.name);
        run_quantize(checkpoint, preset.name, model, {"--imatrix", imatrix});
        CHECK(loads_and_runs());
        fs::remove(model);
    }
}

TEST_CASE("GPT-2 in TQ3P decodes the same through ggml's TQ2_0 decoder, plane by plane") {
    const fs::path checkpoint = cache_path("models/gpt2");
    if (skip_without_peer() || skip_without(checkpoint)) {
        return;
    }
    const TempFolder folder;
    run_quantize(checkpoint, "TQ3P", folder / "TQ3P.gguf");
    const GgufSource model(folder / "TQ3P.gguf");

    int compared = 0;
    for (std::size_t index = 0; index < model.tensors().size(); ++index) {
        const TensorInfo& tensor = model.tensors()[index];
        if (tensor.type->name != "TQ3P") {
            continue;
        }
        std::vector<std::byte> blocks(tensor.bytes());
        model.read(index, 0, blocks);
        std::vector<float> ours(tensor.weights());
        decode(*tensor.type, blocks, ours, fastest_backend());
        CAPTURE(tensor.name);
        CHECK((ours == sum_of_tq2_0_planes(blocks)));
        ++compared;
    }
    CHECK(compared == 12 * 4);
}

TEST_CASE("Q4_K_M diverges from distilgpt2 no more than llama-quantize's does") {
    const fs::path checkpoint = cache_path("models/distilgpt2");
    const fs::path text = cache_path("text/scoring.txt");
    if (skip_without_peer() || skip_without(checkpoint) || skip_without(text)) {
        return;
    }
    const TempFolder folder;
    run_quantize(checkpoint, "F16", folder / "F16.gguf");
    run_quantize(folder / "F16.gguf", "Q4_K_M", folder / "ours.gguf");
    run_peer("llama-quantize", {folder / "F16.gguf", folder / "theirs.gguf", "Q4_K_M"});
    run_peer("llama-perplexity", {"-m", folder / "F16.gguf", "-f", text, "-c", "512", "--chunks", "4",
                                  "--kl-divergence-base", folder / "logits"});

    const auto divergence = [&](const char* name) {
        return number_after(run_peer("llama-perplexity", {"-m", folder / name, "-c", "512", "--kl-divergence",
                                                          "--kl-divergence-base", folder / "logits"}),
                            "Mean    KLD");
    };
    CHECK(divergence("ours.gguf") < divergence("theirs.gguf"));
}

}  // namespace
}  // namespace quantlane::test
