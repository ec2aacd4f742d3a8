// Image models, read back by `gguf-inspect check` and by the Python gguf package.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lib/hash/digest.h"
#include "lib/source/gguf_source.h"
#include "quantizers/codec.h"
#include "tests/support/catch.h"
#include "tests/support/diffusion_models.h"
#include "tests/support/paths.h"
#include "tests/support/peer.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

// In the form of decode_with_gguf.py.
std::string decoded_digests(const std::filesystem::path& path) {
    const GgufSource model(path);
    std::string lines;
    std::size_t index = 0;
    for (const TensorInfo& tensor : model.tensors()) {
        const std::uint64_t step = std::min<std::uint64_t>(tensor.weights(), 1 << 16);
        std::vector<std::byte> blocks(tensor.type->bytes_for(step));
        std::vector<float> values(step);
        Digest digest(DigestKind::sha1);
        for (std::uint64_t first = 0; first < tensor.weights(); first += step) {
            values.resize(std::min(step, tensor.weights() - first));
            blocks.resize(tensor.type->bytes_for(values.size()));
            model.read(index, tensor.type->bytes_for(first), blocks);
            decode(*tensor.type, blocks, values, fastest_backend());
            digest.add(std::as_bytes(std::span(values)));
        }
        lines += fmt::format("{} {} {}\n", tensor.name, tensor.shape, digest.finish());
        ++index;
    }
    return lines;
}

TEST_CASE("image models pass the check in TQ3P and Q4_K, and Python's gguf decodes the same values", "[diffusion]") {
    const bool is_real = GENERATE(false, true);
    const Workspace folder("gguf-inspect");
    const auto input = (is_real ? cache_path("models/vit-base-patch16-224") : folder.path()) / "model.safetensors";
    const auto python = cache_path("python-gguf/bin/python");
    if (!is_real) {
        make_sd35(1536).write(folder.path());
    }
    if (skip_without(input) || skip_without(python)) {
        return;
    }
    CAPTURE(input);
    for (const std::string type : {"TQ3P", "Q4_K"}) {
        run_quantize(input, type, folder / "out.gguf");
        folder.succeeds({"check", "out.gguf"});
        CHECK(folder.type_of(is_real ? "vit.encoder.layer.11.output.dense.weight"
                                     : "model.diffusion_model.joint_blocks.0.x_block.mlp.fc1.weight") == type);
    }
    Process theirs(
        {python, std::string(QUANTLANE_SOURCE_DIR) + "/tests/peer/decode_with_gguf.py", folder / "out.gguf"});
    const std::string ours = decoded_digests(folder / "out.gguf");
    const ProcessResult result = theirs.wait();
    INFO(result.err);
    CHECK(result.out == ours);
}

}  // namespace
}  // namespace quantlane::test
