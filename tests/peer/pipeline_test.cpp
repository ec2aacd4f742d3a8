// What llama.cpp makes of shards, and of files that were made from quantized ones.
#include <cmath>

#include "tests/support/catch.h"
#include "tests/support/checkpoints.h"
#include "tests/support/models.h"
#include "tests/support/peer.h"

namespace quantlane::test {
namespace {

struct SmallLlama : TempFolder {
    SmallLlama() { make_llama({.width = 256, .inner = 256}).write(checkpoint); }

    [[nodiscard]] std::vector<float> logits(const char* model) const {
        return peer_logits(*this / model, "Some words to score.");
    }

    std::filesystem::path checkpoint = *this / "checkpoint";
};

}  // namespace

TEST_CASE("llama.cpp runs shards from separate jobs as it runs the unsplit model", "[shards]") {
    if (skip_without_peer()) {
        return;
    }
    const SmallLlama folder;
    run_quantize(folder.checkpoint, "Q4_K_M", folder / "whole.gguf");
    for (const char* shard : {"3/3", "1/3", "2/3"}) {
        run_quantize(folder.checkpoint, "Q4_K_M", folder / "split.gguf", {"--shard", shard});
    }
    CHECK((folder.logits("split-00001-of-00003.gguf") == folder.logits("whole.gguf")));
}

TEST_CASE("llama.cpp runs what comes back from ternary planes", "[way-back]") {
    if (skip_without_peer()) {
        return;
    }
    const SmallLlama folder;
    run_quantize(folder.checkpoint, "F16", folder / "original.gguf");
    run_quantize(folder.checkpoint, "TQ4P", folder / "planes.gguf");
    run_quantize(folder / "planes.gguf", "F16", folder / "floats.gguf");
    run_quantize(folder / "planes.gguf", "Q8_0", folder / "stock.gguf", {"--allow-requantize"});
    const std::vector<float> original = folder.logits("original.gguf");
    for (const char* model : {"floats.gguf", "stock.gguf"}) {
        const std::vector<float> logits = folder.logits(model);
        double error = 0;
        double size = 0;
        for (std::size_t i = 0; i < original.size(); ++i) {
            error += std::pow(logits.at(i) - original[i], 2);
            size += std::pow(original[i], 2);
        }
        CHECK(error / size < 0.02);  // Unrelated logits would give 2.
    }
}

}  // namespace quantlane::test
