// An imported model must compute in llama.cpp what its checkpoint computes in the transformers library.
//
// The stored perplexities are from transformers 5.27.1 on PyTorch 2.13.0, on a CPU in float32, by llama-perplexity's
// method: tokenize the whole text, take the first three runs of 512 tokens, and score the last 255 tokens of each.
// docs/testing.md has the script.
#include <cmath>

#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"
#include "tests/support/peer.h"

namespace quantlane::test {
namespace {

// A text that no update of the system will reword.
constexpr const char* licence = "/usr/share/common-licenses/GPL-3";

void check_perplexity(const std::filesystem::path& checkpoint, double expected) {
    if (skip_without_peer() || skip_without(checkpoint) || skip_without(licence)) {
        return;
    }
    REQUIRE(std::filesystem::file_size(licence) == 35149);
    const TempFolder folder;
    run_quantize(checkpoint, "F16", folder / "F16.gguf");
    const std::string output =
        run_peer("llama-perplexity", {"-m", folder / "F16.gguf", "-f", licence, "-c", "512", "--chunks", "3"});
    const double perplexity = number_after(output, "Final estimate: PPL");
    CAPTURE(perplexity, expected);
    CHECK(std::abs(perplexity / expected - 1) < 0.001);
}

TEST_CASE("GPT-2 has the perplexity that transformers gives it") {
    check_perplexity(cache_path("models/gpt2"), 12.88371);
}

TEST_CASE("SmolLM2 has the perplexity that transformers gives it") {
    const std::filesystem::path checkpoint = cache_path("models/SmolLM2-135M-Instruct");
    if (skip_without_optional(checkpoint)) {
        return;
    }
    check_perplexity(checkpoint, 13.00754);
}

}  // namespace
}  // namespace quantlane::test
