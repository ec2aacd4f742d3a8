// The backward pass is held to the forward one: a change must cost what its gradients say.
#include "lib/budget/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "lib/import/open_source.h"
#include "lib/model/evaluation.h"
#include "lib/model/scores.h"
#include "tests/model/seeded.h"
#include "tests/support/catch.h"
#include "tests/support/peer.h"

namespace quantlane::test {
namespace {

// A model of F32 tensors, with noise added to one of them.
class NoisySource final : public Source {
public:
    NoisySource(const Source& clean, std::size_t tensor, float noise, std::uint64_t seed)
        : clean_(&clean), tensor_(tensor), noise_(clean.tensors()[tensor].weights()) {
        Random random(seed);
        std::ranges::generate(noise_, [&] { return random.bits() % 2 == 0 ? noise : -noise; });
    }

    [[nodiscard]] const std::filesystem::path& path() const override { return clean_->path(); }
    [[nodiscard]] std::vector<std::filesystem::path> files() const override { return {}; }
    [[nodiscard]] const Metadata& metadata() const override { return clean_->metadata(); }
    [[nodiscard]] const std::vector<TensorInfo>& tensors() const override { return clean_->tensors(); }

    void read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const override {
        clean_->read(tensor, offset, bytes);
        for (std::size_t at = 0; tensor == tensor_ && at < bytes.size(); at += sizeof(float)) {
            float weight = 0;
            std::memcpy(&weight, &bytes[at], sizeof weight);
            weight += noise_[(offset + at) / sizeof weight];
            std::memcpy(&bytes[at], &weight, sizeof weight);
        }
    }

private:
    const Source* clean_;
    std::size_t tensor_;
    std::vector<float> noise_;
};

TEST_CASE("noise in any matrix costs about the KL divergence that its sensitivity predicts") {
    const int family = GENERATE(0, 1, 2);
    const TempFolder folder;
    std::array{make_gpt2(), make_qwen3(), make_llama({.experts = 2})}.at(family).write(folder / "model");
    run_quantize(folder / "model", "F32", folder / "F32.gguf");
    const auto source = open_source(folder / "F32.gguf");
    const model::Chunks chunks = model::cut_into_chunks({"text", seeded_lines(520)}, *source, {.length = 8});
    const model::Transformer clean(*source, {});

    constexpr float noise = 0.004F;
    constexpr int draws = 3;
    const Sensitivities sensitivities = measure_sensitivities(clean, chunks);
    CHECK(sensitivities.size() >= 9);
    for (const auto& [index, sensitivity] : sensitivities) {
        const TensorInfo& tensor = source->tensors()[index];
        double measured = 0;
        for (int seed = 0; seed < draws; ++seed) {
            const NoisySource noisy(*source, index, noise, seed);
            const auto predictions = model::evaluate(std::vector{clean, model::Transformer(noisy, {})}, chunks);
            measured += model::difference_of(predictions[0], predictions[1]).divergence.value / draws;
        }
        const auto rows = static_cast<double>(tensor.extent(1) * tensor.extent(2));
        const double predicted = sensitivity.divergence(std::vector<double>(tensor.row_length(), rows * noise * noise));
        CAPTURE(family, tensor.name, measured, predicted);
        CHECK(std::abs(std::log(measured / predicted)) < std::log(1.5));
    }
}

}  // namespace
}  // namespace quantlane::test
