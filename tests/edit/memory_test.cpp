// Sizes worked out from published shapes. tests/peer compares every architecture with llama.cpp.
#include <fmt/format.h>

#include "formats/json.h"
#include "tests/support/catch.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

Json memory_report(const Workspace& folder, Words options) {
    options.insert(options.begin(), {"memory", "in.gguf", "--json"});
    return Json::parse(folder.succeeds(options).out, "report");
}

TEST_CASE("Llama 3 8B keeps 128 KiB for each token", "[memory]") {
    const Model model = make_model({.blocks = 32, .row_length = 4096, .rows = 1, .heads = 32, .kv_heads = 8});
    const Workspace folder("gguf-inspect");
    model.write_sparse(folder / "in.gguf");
    const Json report = memory_report(folder, {"--ctx", "8192"});
    CHECK(report["cache_bytes"].count() == 1U << 30U);
    CHECK(report["weight_bytes"].count() == model.tensors.size() * 4096 * 4);
    CHECK(report["total_bytes"].count() == report["cache_bytes"].count() + report["weight_bytes"].count());
    CHECK(memory_report(folder, {})["cache_bytes"].count() == 512U << 17U);
    CHECK(memory_report(folder, {"--ctx", "8192", "--cache-type", "q8_0", "--cache-type-v", "Q4_0"})["cache_bytes"]
              .count() == (34 + 18) << 23U);
    check_contains(folder.succeeds({"memory", "in.gguf", "--ctx", "8192"}).out, {"attention", "1.0 GiB"});
}

TEST_CASE("a sliding window stops growing with the context", "[memory]") {
    Model model = make_model({.architecture = "gemma3", .blocks = 6, .rows = 1});
    model.metadata.set("gemma3.attention.sliding_window", std::uint32_t{1024});
    const Workspace folder("gguf-inspect", model);
    constexpr std::uint64_t for_each_token = 2048;  // In one layer.
    CHECK(memory_report(folder, {"--ctx", "32768"})["cache_bytes"].count() == (32768 + 5 * 1536) * for_each_token);
    CHECK(memory_report(folder, {"--ctx", "32768", "--swa-full"})["cache_bytes"].count() == for_each_token * 6 * 32768);
}

TEST_CASE("a layer that llama.cpp skips counts for nothing", "[memory]") {
    const Workspace folder("gguf-inspect", make_model({.architecture = "glm4moe", .blocks = 2}));
    Model longer = make_model({.architecture = "glm4moe", .blocks = 3});
    longer.metadata.set("glm4moe.nextn_predict_layers", std::uint32_t{1});
    longer.write(folder / "longer.gguf");
    CHECK(folder.succeeds({"memory", "longer.gguf", "--json"}).out ==
          folder.succeeds({"memory", "in.gguf", "--json"}).out);
}

TEST_CASE("the weights of all shards count", "[memory]") {
    const Model model = make_model();
    const Workspace folder("gguf-inspect", model);
    const auto shards = model.write_shards(folder / "part", {0, 5, model.tensors.size() - 5});
    CHECK(folder.succeeds({"memory", shards[1]}).out == folder.succeeds({"memory", "in.gguf"}).out);
    std::filesystem::remove(shards[2]);
    folder.refuses({"memory", shards[0]}, {shards[2].filename()});
}

TEST_CASE("a cache that cannot be sized is refused, not guessed", "[memory]") {
    Model model = make_model({.blocks = 1});
    const Workspace folder("gguf-inspect", model);
    folder.refuses_usage({"memory", "in.gguf", "--cache-type", "Q4_K"}, {"Q4_K", "Q8_0"});
    folder.refuses_usage({"memory", "in.gguf", "--ctx", "-1"}, {"--ctx"});

    Words parts;
    SECTION("heads that are not whole blocks") {
        model.metadata.set("llama.attention.key_length", std::uint32_t{80});
        parts = {"80", "multiple of 32"};
    }
    SECTION("no language model") {
        model.metadata = {};
        parts = {"general.architecture"};
    }
    SECTION("an absurd number of layers") {
        model.metadata.set("llama.block_count", UINT32_MAX);
        parts = {"llama.block_count", "limit"};
    }
    SECTION("a short list of heads") {
        model.metadata.set_array("llama.attention.head_count_kv", std::vector<std::uint32_t>{});
        parts = {"0 values for 1 layers"};
    }
    model.write(folder / "in.gguf");
    folder.refuses({"memory", "in.gguf", "--ctx", "256", "--cache-type", "q8_0"}, parts);
}

}  // namespace
}  // namespace quantlane::test
