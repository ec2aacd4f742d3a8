// What `gguf-inspect check` foretells, against what llama.cpp then does.
#include <functional>

#include "formats/gguf/keys.h"
#include "formats/json.h"
#include "formats/registry.h"
#include "tests/support/catch.h"
#include "tests/support/checkpoints.h"
#include "tests/support/paths.h"
#include "tests/support/peer.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

TEST_CASE("check says yes to just those changed models that llama.cpp loads") {
    if (skip_without_peer()) {
        return;
    }
    const Workspace folder;
    make_llama({.blocks = 3, .width = 256, .inner = 256}).write(folder / "checkpoint");
    run_quantize(folder / "checkpoint", "F32", folder / "out.gguf");
    const GgufHeader header = folder.header();

    struct Change {
        std::string loads;
        std::function<void(Model&)> apply;
    };
    const auto without = [](const char* prefix) {
        return [prefix](Model& m) { std::erase_if(m.tensors, [&](auto& t) { return t.name.starts_with(prefix); }); };
    };
    int number = 0;
    for (const auto& [loads, apply] : std::vector<Change>{
             {"yes", [](Model&) {}},
             {"yes", [](Model& m) { m.metadata.set(keys::alignment, std::uint32_t{64}); }},
             {"yes", [](Model& m) { m.metadata.set("Odd Key", "\xff"); }},
             {"no", [](Model& m) { m.metadata.set(keys::alignment, std::uint32_t{24}); }},
             {"no", [](Model& m) { m.metadata.set(keys::architecture, "invented"); }},
             {"no", [](Model& m) { m.metadata.set("llama.block_count", std::uint64_t{3}); }},
             {"no", [](Model& m) { m.metadata.set("llama.block_count", std::uint32_t{2}); }},
             {"no", [](Model& m) { m.metadata.erase("llama.context_length"); }},
             {"no", [](Model& m) { m.metadata.erase("tokenizer.ggml.model"); }},
             {"no", [](Model& m) { m.metadata.erase("tokenizer.ggml.tokens"); }},
             {"no", [](Model& m) { m.metadata.set("tokenizer.ggml.pre", std::uint32_t{1}); }},
             {"no", [](Model& m) { m.metadata.set("tokenizer.ggml.add_bos_token", std::uint32_t{1}); }},
             {"no", [](Model& m) { ++m.tensor("token_embd.weight").shape[1]; }},
             {"no", [](Model& m) { m.tensor("output_norm.weight").shape.resize(5, 1); }},
             {"no", [](Model& m) { m.tensor("blk.0.attn_q.weight").type = &type_named("TQ3P"); }},
             {"no", without("token_embd")},
             {"perhaps", without("blk.1.ffn_up")},
             {"perhaps", without("blk.2.")},
         }) {
        Model model{header.metadata, header.tensors, {}};
        apply(model);
        const std::string file = folder / "changed.gguf";
        model.write(file);
        const Json report = Json::parse(run({program("gguf-inspect"), "check", file, "--json"}).out, file);
        const ProcessResult peer =
            run({cache_path("peer/bin/llama-bench"), "-m", file, "-p", "1", "-n", "0", "-r", "1", "-t", "1"});
        CAPTURE(number, peer.err);
        CHECK((*report["runtimes"].begin())["loads"].text() == loads);
        CHECK((peer.status == 0) == (loads == "yes"));
        ++number;
    }
}

}  // namespace
}  // namespace quantlane::test
