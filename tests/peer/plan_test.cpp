// Our plans and readers against llama.cpp's own tools.
#include "lib/plan/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>
#include <sstream>

#include "formats/error.h"
#include "lib/source/gguf_source.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

namespace quantlane::test {
namespace {

ProcessResult run_tool(const TempFolder& folder, std::vector<std::string> arguments) {
    arguments[0] = std::filesystem::absolute(cache_path("peer/bin") / arguments[0]).string();
    ProcessResult result = run(std::move(arguments), {.folder = folder.path()});
    INFO(result.err);
    REQUIRE(result.status == 0);
    return result;
}

// "NAME TYPE" for each tensor line of a dry run. The target type follows in brackets if it differs from the source's.
std::vector<std::string> peer_types(const std::string& log) {
    std::vector<std::string> types;
    std::istringstream lines(log);
    for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with('[') || line.find(", type =") == std::string::npos) {
            continue;
        }
        std::string name;
        std::string type;
        std::istringstream(line.substr(line.find(']') + 1)) >> name;
        std::istringstream(line.substr(line.ends_with(')') ? line.rfind('(') + 1 : line.find("type =") + 6)) >> type;
        type.pop_back();
        std::transform(type.begin(), type.end(), type.begin(), [](unsigned char c) { return std::toupper(c); });
        types.push_back(fmt::format("{} {}", name, type));
    }
    return types;
}

// A model with one tensor for each name that has a rule of its own.
Model model_of_special_names() {
    Model model = make_model({.blocks = 8, .experts = 4, .tied = true});
    std::istringstream parts(
        "attn_kv_b attn_q_a attn_k_b attn_v_b attn_q_norm ffn_gate_up_exps ffn_down_shexp ffn_up_shexp "
        "ffn_gate_inp_shexp altup_router laurel_l ssm_conv1d ssm_in shortconv.conv attn_rel_b nextn.eh_proj "
        "time_mix_first time_mix_w0 time_mix_w1 time_mix_w2 time_mix_v0 time_mix_v1 time_mix_v2 time_mix_a0 "
        "time_mix_a1 time_mix_a2 time_mix_g1 time_mix_g2 time_mix_decay_w1 time_mix_decay_w2 time_mix_lerp_fused "
        "time_mix_key");
    for (std::string part; parts >> part;) {
        model.add(fmt::format("blk.0.{}.weight", part), {512, 8});
    }
    std::istringstream names(
        "per_layer_token_embd per_layer_model_proj position_embd token_types v.position_embd v.sam.pos_embd "
        "v.sam.neck.0 v.sam.net_2 v.rel_pos_h v.patch_embd mm.patch_merger");
    for (std::string name; names >> name;) {
        model.add(name + ".weight", {512, 8});
    }
    return model.add("blk.0.attn_q.bias", {512, 8}).add("blk.1.one_row.weight", {512, 1});
}

void compare_presets(const Model& model) {
    const TempFolder folder;
    model.write_sparse(folder / "model.gguf");
    write_imatrix(folder / "imatrix.gguf", make_importances(model));
    const GgufSource source(folder / "model.gguf");
    const Imatrix imatrix = read_imatrix(folder / "imatrix.gguf");

    for (const Preset& preset : presets()) {
        if (!preset.file_type || preset.name == "Q2_0" || preset.name == "NVFP4") {
            continue;
        }
        for (const bool with_imatrix : {false, true}) {
            CAPTURE(preset.name, with_imatrix);
            std::vector<std::string> arguments{"llama-quantize", "--dry-run", "model.gguf", std::string(preset.name)};
            if (with_imatrix) {
                arguments.insert(arguments.begin() + 1, {"--imatrix", "imatrix.gguf"});
            }
            const std::string log = run_tool(folder, arguments).err;
            const PlanOptions options{.imatrix = with_imatrix ? &imatrix : nullptr};
            if (log.find("will require an imatrix") != std::string::npos) {
                CHECK_THROWS_AS(make_plan(source, preset, options), Error);
                continue;
            }
            const Plan plan = make_plan(source, preset, options);
            const std::vector<std::string> expected = peer_types(log);
            REQUIRE(expected.size() == plan.tensors.size());
            for (std::size_t i = 0; i < expected.size(); ++i) {
                const TensorInfo& tensor = plan.tensors[i].output;
                REQUIRE(fmt::format("{} {}", tensor.name, tensor.type->name) == expected[i]);
            }
        }
    }
}

TEST_CASE("every preset gives each tensor llama-quantize's type, in its order", "[plan]") {
    if (skip_without(cache_path("peer/bin/llama-quantize"))) {
        return;
    }
    SECTION("plain") {
        compare_presets(make_model({.blocks = 19, .type = "F16"}));
    }
    SECTION("shared keys, tied") {
        compare_presets(make_model({.blocks = 16, .kv_heads = 2, .tied = true}));
    }
    SECTION("eight experts") {
        compare_presets(make_model({.blocks = 16, .experts = 8}));
    }
    SECTION("falcon") {
        compare_presets(make_model({.architecture = "falcon", .blocks = 32, .fused_qkv = true}));
    }
    SECTION("70B") {
        compare_presets(make_model({.blocks = 80, .row_length = 256, .kv_heads = 4}));
    }
    SECTION("rows of 896") {
        compare_presets(make_model({.architecture = "qwen2", .blocks = 16, .row_length = 896}));
    }
    SECTION("special names, four experts") {
        compare_presets(model_of_special_names());
    }
}

TEST_CASE("the planned header is the one that llama-quantize writes", "[plan]") {
    if (skip_without(cache_path("peer/bin/llama-quantize"))) {
        return;
    }
    const TempFolder folder;
    Model model = make_model({.rows = 3, .experts = 2}).add("odd.weight", {200, 3});
    model.metadata.set("general.file_type", std::uint32_t{0});
    model.metadata.set("general.name", "test");
    model.write(folder / "model.gguf");
    write_imatrix(folder / "imatrix", make_importances(model), GENERATE(ImatrixFormat::gguf, ImatrixFormat::legacy));
    run_tool(folder, {"llama-quantize", "--imatrix", "imatrix", "model.gguf", "peer.gguf", "Q4_K_M", "1"});

    const Imatrix imatrix = read_imatrix(folder / "imatrix");
    const Plan plan = make_plan(GgufSource(folder / "model.gguf"), preset_named("Q4_K_M"), {.imatrix = &imatrix});
    const std::string peer = read_file(folder / "peer.gguf");
    CHECK(peer.size() == plan.layout.file_bytes);
    CHECK(peer.starts_with({reinterpret_cast<const char*>(plan.layout.header.data()), plan.layout.header.size()}));
}

TEST_CASE("what llama-gguf-split cuts and merges reads as the original", "[source]") {
    if (skip_without(cache_path("peer/bin/llama-gguf-split"))) {
        return;
    }
    const TempFolder folder;
    Model model = make_model();
    model.write(folder / "model.gguf");
    run_tool(folder,
             {"llama-gguf-split", "--split-max-tensors", "11", "--no-tensor-first-split", "model.gguf", "part"});
    run_tool(folder, {"llama-gguf-split", "--merge", "part-00001-of-00003.gguf", "merged.gguf"});

    for (const char* name : {"part-00001-of-00003.gguf", "merged.gguf"}) {
        const GgufSource source(folder / name);
        CHECK(source.metadata() == model.metadata);
        REQUIRE(source.tensors().size() == model.tensors.size());
        for (std::size_t i = 0; i < model.tensors.size(); ++i) {
            std::vector<float> weights(source.tensors()[i].weights());
            source.read(i, 0, std::as_writable_bytes(std::span(weights)));
            CHECK(weights == model.weights(model.tensors[i].name));
        }
    }
}

TEST_CASE("both of llama-imatrix's formats give the mean squared activations", "[imatrix]") {
    const auto vocabulary = shared_path("data/vocab/ggml-vocab-llama-spm.gguf");
    if (skip_without(cache_path("peer/bin/llama-imatrix")) || skip_without(vocabulary)) {
        return;
    }
    // More experts than the text has distinct tokens, so that some go unused.
    constexpr std::uint32_t width = 32;
    constexpr std::uint32_t experts = 32;
    Model model = make_model(
        {.blocks = 1, .row_length = width, .rows = width, .heads = 1, .kv_heads = 1, .experts = experts, .tied = true});
    const GgufHeader tokenizer = read_gguf(InputFile(vocabulary));
    for (const MetadataEntry& entry : tokenizer.metadata.entries()) {
        if (entry.key.starts_with("tokenizer.")) {
            model.metadata.set(entry);
        }
    }
    model.metadata.set("llama.attention.layer_norm_rms_epsilon", 1e-12F);
    model.tensor("token_embd.weight").shape = {width, 32000};
    model.values["blk.0.attn_norm.weight"].assign(width, 3.0F);

    const TempFolder folder;
    model.write(folder / "model.gguf");
    std::string text;
    for (int i = 0; i < 40; ++i) {
        text += "one two ";
    }
    write_file(folder / "text", text);
    for (const char* format : {"gguf", "dat"}) {
        run_tool(folder, {"llama-imatrix", "-m", "model.gguf", "-f", "text", "-c", "32", "-t", "1", "--no-ppl",
                          "--output-format", format, "-o", fmt::format("imatrix.{}", format)});
        const Imatrix imatrix = read_imatrix(folder / fmt::format("imatrix.{}", format));
        CAPTURE(format);
        CHECK(imatrix.chunk_count == 2);
        CHECK(imatrix.datasets == std::vector<std::string>{"text"});

        // After an RMS norm with a gain of 3, the squares average 9.
        const std::vector<float>& query = imatrix.entries.at("blk.0.attn_q.weight");
        CHECK(std::abs(std::accumulate(query.begin(), query.end(), 0.0) / width - 9) < 1e-3);

        const std::vector<float>& up = imatrix.entries.at("blk.0.ffn_up_exps.weight");
        REQUIRE(up.size() == std::size_t{width} * experts);
        const auto unused = static_cast<std::size_t>(std::count(up.begin(), up.end(), 1.0F));
        CHECK(unused % width == 0);
        CHECK(unused > 0);
        CHECK(unused < up.size());
    }
}

}  // namespace
}  // namespace quantlane::test
