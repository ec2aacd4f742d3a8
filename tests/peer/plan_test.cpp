// Our plans and readers against llama.cpp's own tools.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>
#include <sstream>

#include "formats/imatrix.h"
#include "lib/plan/presets.h"
#include "lib/source/gguf_source.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"
#include "tests/support/workspace.h"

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

// Jamba: attention in one block of four, experts in every other one, and state-space layers.
Model hybrid_model() {
    Model model = make_model({.architecture = "jamba", .blocks = 16, .experts = 16});
    std::vector<std::uint32_t> key_heads;
    for (std::uint32_t block = 0; block < 16; ++block) {
        const std::string prefix = fmt::format("blk.{}.", block);
        const auto replace = [&](const std::string& part, const Words& others) {
            std::erase_if(model.tensors, [&](const TensorInfo& each) { return each.name.starts_with(prefix + part); });
            for (const std::string& other : others) {
                model.add(fmt::format("{}{}.weight", prefix, other), {512, 8});
            }
        };
        key_heads.push_back(block % 4 == 2 ? 2 : 0);
        if (key_heads.back() == 0) {
            replace("attn_", {"ssm_in", "ssm_conv1d", "ssm_x", "ssm_dt", "ssm_out"});
        }
        if (block % 2 == 0) {
            replace("ffn_", {"ffn_gate", "ffn_up", "ffn_down"});
        }
    }
    model.metadata.set_array("jamba.attention.head_count_kv", key_heads);
    for (const char* key : {"conv_kernel", "inner_size", "state_size", "time_step_rank"}) {
        model.metadata.set(fmt::format("jamba.ssm.{}", key), std::uint32_t{4});
    }
    return model;
}

// The same of our own dry run.
std::vector<std::string> planned_types(const std::string& table) {
    const std::size_t column = table.find(" to ") + 1;
    std::vector<std::string> types;
    std::istringstream lines(table.substr(table.find('\n') + 1));
    for (std::string line; std::getline(lines, line) && !line.empty();) {
        types.push_back(line.substr(0, line.find(' ')) + " " + line.substr(column, line.find(' ', column) - column));
    }
    return types;
}

// Both programs get the same command line.
void compare_presets(const Model& model) {
    const Workspace workspace;
    model.write_sparse(workspace / "model.gguf");
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));

    for (const Preset& preset : presets()) {
        if (!preset.file_type || preset.name == "Q2_0" || preset.name == "NVFP4") {
            continue;
        }
        for (Words arguments : {Words(), Words{"--imatrix", "imatrix.gguf"}}) {
            arguments.insert(arguments.end(), {"--dry-run", "model.gguf", std::string(preset.name)});
            CAPTURE(arguments);
            Process ours = workspace.start(arguments);
            arguments.insert(arguments.begin(), "llama-quantize");
            const std::string log = run_tool(workspace, arguments).err;
            const std::string table = ours.wait().out;
            const Words expected = peer_types(log);
            REQUIRE(expected.size() == model.tensors.size());
            REQUIRE(planned_types(table) == expected);
            CHECK((table.find("needs an imatrix") == std::string::npos) ==
                  (log.find("will require an imatrix") == std::string::npos));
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
    SECTION("hybrid") {
        compare_presets(hybrid_model());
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
