// From TQ{K}P files to ones that stock runtimes load.
#include <algorithm>

#include "formats/gguf/keys.h"
#include "formats/registry.h"
#include "lib/source/gguf_source.h"
#include "quantizers/codec.h"
#include "tests/recipes/plans.h"

namespace quantlane::test {
namespace {

std::vector<float> all_weights(const std::filesystem::path& path) {
    const GgufSource source(path);
    std::vector<float> weights;
    for (std::size_t i = 0; i < source.tensors().size(); ++i) {
        const TensorInfo& tensor = source.tensors()[i];
        std::vector<std::byte> bytes(tensor.bytes());
        source.read(i, 0, bytes);
        weights.resize(weights.size() + tensor.weights());
        decode(*tensor.type, bytes, std::span(weights).last(tensor.weights()), Backend::scalar);
    }
    return weights;
}

TEST_CASE("every TQ{K}P variant goes back to floats exactly, without a trace of the family", "[way-back]") {
    const Workspace workspace(make_model({.blocks = 1, .rows = 4}));
    for (const TensorType& type : tensor_types) {
        if (type.kind != TypeKind::ternary_planes) {
            continue;
        }
        CAPTURE(type.name);
        workspace.succeeds({"in.gguf", "planes.gguf", std::string(type.name)});
        CHECK(types_in(workspace, "planes.gguf").at("blk.0.attn_q.weight") == std::string(type.name));
        workspace.succeeds({"planes.gguf", "out.gguf", "F32"});
        CHECK(types_in(workspace) == types_in(workspace, "in.gguf"));
        CHECK(!workspace.header().metadata.contains(keys::tqp_version));
        CHECK((all_weights(workspace / "out.gguf") == all_weights(workspace / "planes.gguf")));
    }
}

TEST_CASE("a stock block type needs --allow-requantize, and then leaves no plane behind", "[way-back]") {
    const Workspace workspace(make_model().add("position_embd.weight", {512, 8}));
    write_file(workspace / "recipe", "preset TQ2P\nposition_embd.weight = TQ2P\n");
    workspace.succeeds({"in.gguf", "--recipe", "recipe", "-o", "planes.gguf"});
    workspace.refuses({"planes.gguf", "out.gguf", "Q4_K_M"}, {"already quantized", "--allow-requantize"});

    // Q2_0 has the id of TQ2P.
    for (const char* preset : {"Q4_K_M", "Q2_0"}) {
        workspace.succeeds(job(preset));
        const TypesByName direct = types_in(workspace);
        check_contains(workspace.succeeds({"--allow-requantize", "planes.gguf", "out.gguf", preset}).out,
                       {"keeps the error that the source has"});
        CHECK(types_in(workspace) == direct);
        CHECK(!workspace.header().metadata.contains(keys::tqp_version));
    }
}

}  // namespace
}  // namespace quantlane::test
