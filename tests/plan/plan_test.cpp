#include "lib/plan/plan.h"

#include <algorithm>
#include <cctype>

#include "formats/gguf/keys.h"
#include "lib/source/gguf_source.h"
#include "quantizers/codec.h"
#include "tests/support/models.h"
#include "tests/support/refusal.h"

namespace quantlane::test {
namespace {

Plan plan_for(const Model& model, std::string_view preset, const PlanOptions& options = {}) {
    const TempFolder folder;
    model.write_sparse(folder / "model.gguf");
    return make_plan(GgufSource(folder / "model.gguf"), preset_named(preset), options);
}

Imatrix imatrix_for(const Model& model) {
    const Importances importances = make_importances(model);
    return {"folder/imatrix.gguf", {importances.begin(), importances.end()}, {"C:\\texts\\wiki.txt"}, 4};
}

const PlannedTensor& find(const Plan& plan, std::string_view name) {
    const auto found = std::find_if(plan.tensors.begin(), plan.tensors.end(),
                                    [&](const PlannedTensor& tensor) { return tensor.output.name == name; });
    REQUIRE(found != plan.tensors.end());
    return *found;
}

std::string type_of(const Plan& plan, std::string_view name) {
    return std::string(find(plan, name).output.type->name);
}

bool has_notice(const Plan& plan, std::string_view words) {
    return std::any_of(plan.notices.begin(), plan.notices.end(),
                       [&](const std::string& notice) { return notice.find(words) != std::string::npos; });
}

TEST_CASE("presets are found in any letter case and by alias", "[plan]") {
    for (const Preset& preset : presets()) {
        std::string lower(preset.name);
        std::transform(lower.begin(), lower.end(), lower.begin(), [](unsigned char c) { return std::tolower(c); });
        CHECK(&preset_named(lower) == &preset);
    }
    CHECK(preset_named("q4_K").name == "Q4_K_M");
    check_refused([] { preset_named("q4_k_x"); }, {"--type", "q4_k_x", "Q4_K_M", "TQ3P"});
    check_refused([] { preset_named(""); }, {"--type"});
}

TEST_CASE("every preset plans a file that reads back as planned, whatever the rows", "[plan]") {
    const TempFolder folder;
    const std::uint32_t row_length = GENERATE(512, 896, 96, 200);
    const bool pure = GENERATE(false, true);
    const Model model = make_model({.row_length = row_length, .rows = 32, .experts = 2});
    const Imatrix imatrix = imatrix_for(model);
    for (const Preset& preset : presets()) {
        CAPTURE(row_length, pure, preset.name);
        const Plan plan = plan_for(model, preset.name, {pure, &imatrix});
        const auto& bytes = plan.layout.header;
        write_file(folder / "out.gguf", {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
        std::filesystem::resize_file(folder / "out.gguf", plan.layout.file_bytes);

        const GgufHeader header = read_gguf(InputFile(folder / "out.gguf"));
        CHECK(header.metadata == plan.metadata);
        REQUIRE(header.tensors.size() == model.tensors.size());
        for (std::size_t i = 0; i < header.tensors.size(); ++i) {
            const PlannedTensor& tensor = plan.tensors[i];
            CHECK(header.tensors[i] == tensor.output);
            CHECK(model.tensors[tensor.source_index].name == tensor.output.name);
            CHECK(!tensor.reason.empty());
            CHECK(can_encode(*tensor.output.type));
            // F16 is the last resort, for rows that no block fits.
            CHECK((tensor.fallback && tensor.output.type->name == "F16") == (tensor.fallback && row_length == 200));
        }
        if (pure && row_length == 512) {
            CHECK(type_of(plan, "output.weight") == preset.base->name);
            CHECK(type_of(plan, "blk.1.attn_v.weight") == preset.base->name);
        }
    }
}

TEST_CASE("the presets that llama-quantize 9222 lacks have their stated types", "[plan]") {
    using Name = std::string;
    const auto [family, head, embedding, fallback, file_type] = GENERATE(table<Name, Name, Name, Name, int>({
        {"Q2_0", "Q6_K", "Q4_K", "Q4_0", 41},
        {"NVFP4", "Q6_K", "NVFP4", "Q4_0", 39},
        {"TQ1P", "Q6_K", "Q4_K", "Q4_0", -1},
        {"TQ2P", "Q6_K", "Q4_K", "Q4_0", -1},
        {"TQ3P", "Q6_K", "Q6_K", "Q5_1", -1},
        {"TQ4P", "Q8_0", "Q8_0", "Q8_0", -1},
    }));
    const Name variant = GENERATE("", "_G128", "_G64", "_G32", "_Q4K6");
    const Name preset = family + (family.starts_with("TQ") ? variant : "");
    Model model = make_model().add("short.weight", {96, 8});
    model.metadata.set(keys::file_type, std::uint32_t{1});
    model.metadata.set(keys::tqp_version, std::uint32_t{1});
    const Plan plan = plan_for(model, preset);
    CHECK(type_of(plan, "blk.0.attn_v.weight") == preset);
    CHECK(type_of(plan, "output.weight") == head);
    CHECK(type_of(plan, "token_embd.weight") == embedding);
    CHECK(type_of(plan, "short.weight") == (preset.ends_with("_G32") ? preset : fallback));
    CHECK(static_cast<int>(plan.metadata.get<std::uint32_t>(keys::file_type).value_or(-1)) == file_type);
    CHECK(plan.metadata.contains(keys::tqp_version) == preset.starts_with("TQ"));
    CHECK(has_notice(plan, "llama.cpp cannot load") == preset.starts_with("TQ"));
}

TEST_CASE("a plan whose type ids a reader could mistake is refused", "[plan]") {
    check_refused([] { plan_for(make_model().add("table", {512, 8}, "F8_E4M3"), "TQ1P"); }, {"table", "F8_E4M3", "43"});
    check_refused([] { plan_for(make_model({.row_length = 256, .rows = 2}), "Q2_0"); }, {"type id 42", "too small"});
}

TEST_CASE("a preset that needs an imatrix is refused without one", "[plan]") {
    const std::string preset =
        GENERATE("IQ1_S", "IQ1_M", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ2_M", "IQ3_XXS", "IQ3_XS", "Q2_K_S");
    check_refused([&] { plan_for(make_model(), preset); }, {"model.gguf", preset, "--imatrix"});
}

TEST_CASE("tensors that the imatrix lacks get a safe type where they need one", "[plan][hard-case][row-8]") {
    const Model model = make_model();
    Imatrix imatrix = imatrix_for(model);
    imatrix.entries.erase("blk.1.ffn_up.weight");
    imatrix.entries.erase("blk.1.ffn_down.weight");

    const Plan plan = plan_for(model, "IQ2_XXS", {.pure = true, .imatrix = &imatrix});
    const PlannedTensor& lacking = find(plan, "blk.1.ffn_up.weight");
    CHECK(lacking.output.type->name == "Q4_K");
    CHECK(lacking.fallback.value().wanted->name == "IQ2_XXS");
    CHECK(lacking.importance.empty());
    CHECK(has_notice(plan, "2 tensors that the imatrix lacks: blk.1.ffn_down.weight, blk.1.ffn_up.weight"));
    CHECK(type_of(plan, "token_embd.weight") == "IQ2_XXS");
    CHECK(find(plan, "blk.0.ffn_up.weight").importance.data() == imatrix.entries.at("blk.0.ffn_up.weight").data());

    const Plan tolerant = plan_for(model, "Q3_K_S", {.imatrix = &imatrix});
    CHECK(type_of(tolerant, "blk.1.ffn_up.weight") == "Q3_K");
    CHECK(has_notice(tolerant, "as if there were none: blk.1.ffn_down.weight, blk.1.ffn_up.weight"));
}

TEST_CASE("an imatrix of another model is refused", "[plan][hard-case][row-9]") {
    const Model model = make_model({.experts = 3});
    Imatrix imatrix = imatrix_for(model);
    const auto plan = [&] { return plan_for(model, "Q4_K_M", {.imatrix = &imatrix}); };

    SECTION("an entry that is too short") {
        imatrix.entries.at("blk.1.attn_q.weight").resize(256);
        check_refused(plan, {"imatrix.gguf", "blk.1.attn_q.weight", "has 256", "needs 512"});
    }
    SECTION("one entry for all experts") {
        imatrix.entries.at("blk.0.ffn_up_exps.weight").resize(512);
        check_refused(plan, {"has 512", "needs 1536", "3 experts"});
    }
    SECTION("no match") {
        imatrix.entries = {{"layers.0.weight", {1}}};
        check_refused(plan, {"imatrix.gguf", "none of its 1 entries"});
    }
    SECTION("but entries for more blocks are only noticed") {
        imatrix = imatrix_for(make_model({.blocks = 3, .experts = 3}));
        CHECK(has_notice(plan(), "that this one lacks, such as blk.2.attn_k.weight"));
    }
    SECTION("but a wrong entry for the embedding is only noticed") {
        imatrix.entries["token_embd.weight"] = {1};
        CHECK(has_notice(plan(), "token_embd.weight has the wrong length"));
    }
}

TEST_CASE("the output names its imatrix without folders, and only if it was used", "[plan][hard-case][row-32]") {
    const Model model = make_model();
    const Imatrix imatrix = imatrix_for(model);
    const Plan plan = plan_for(model, "Q4_K_M", {.imatrix = &imatrix});
    CHECK(plan.notices.empty());
    CHECK(plan.metadata.get<std::string>("quantize.imatrix.file") == "imatrix.gguf");
    CHECK(plan.metadata.get<std::string>("quantize.imatrix.dataset") == "wiki.txt");

    const Plan floats = plan_for(model, "F16", {.imatrix = &imatrix});
    CHECK(has_notice(floats, "no effect"));
    CHECK(floats.metadata == plan_for(model, "F16").metadata);
}

TEST_CASE("rows that do not fit get a stated fallback", "[plan][hard-case]") {
    const Plan plan = plan_for(make_model({.row_length = 896}), "Q4_K_M");
    const PlannedTensor& query = find(plan, "blk.0.attn_q.weight");
    CHECK(query.output.type->name == "Q5_0");
    CHECK(query.fallback.value().wanted->name == "Q4_K");
    CHECK(query.fallback.value().cause == "rows of 896 are not a multiple of 256");
    CHECK(type_of(plan, "blk.1.attn_v.weight") == "Q8_0");
    CHECK(find(plan, "output.weight").fallback.value().wanted->name == "Q6_K");
    CHECK(!find(plan, "output_norm.weight").fallback);
}

TEST_CASE("tensors of four and five dimensions keep their shapes", "[plan][hard-case]") {
    Model model = make_model().add("conv.weight", {14, 14, 3, 8}).add("blk.0.stack.weight", {256, 2, 3, 2, 1});
    const Imatrix imatrix = imatrix_for(model);
    const Plan plan = plan_for(model, GENERATE("Q4_K_M", "Q4_0", "TQ3P"), {GENERATE(false, true), &imatrix});
    CHECK(type_of(plan, "conv.weight") == "F16");
    CHECK(find(plan, "conv.weight").output.bytes() == 9408);
    const PlannedTensor& stack = find(plan, "blk.0.stack.weight");
    CHECK(stack.output.type == plan.preset->base);
    CHECK(stack.output.shape == model.tensors.back().shape);
    CHECK(stack.importance.size() == 1536);
}

TEST_CASE("an unknown architecture gets the general rules and a notice", "[plan][hard-case]") {
    Model model = make_model({.architecture = "new\x1b", .blocks = 16});
    const Plan usual = plan_for(make_model({.blocks = 16}), "Q4_K_M");
    SECTION("with hyperparameters") {
        CHECK(has_notice(plan_for(model, "Q4_K_M"), "'new\\x1b' is unknown"));
    }
    SECTION("with no metadata") {
        model.metadata = {};
        CHECK(has_notice(plan_for(model, "Q4_K_M"), "no architecture"));
    }
    const Plan plan = plan_for(model, "Q4_K_M");
    const auto& entries = model.metadata.entries();
    CHECK(std::equal(entries.begin(), entries.end(), plan.metadata.entries().begin()));
    for (const PlannedTensor& tensor : usual.tensors) {
        CHECK(type_of(plan, tensor.output.name) == tensor.output.type->name);
    }
}

TEST_CASE("sparse attention and a block past the declared count are planned", "[plan][hard-case]") {
    Model model = make_model({.blocks = 5, .experts = GENERATE(0U, 4U)});
    model.metadata.set("llama.block_count", std::uint32_t{4});
    model.metadata.set_array("llama.attention.head_count_kv", std::vector{0, 0, 0, 2});
    std::erase_if(model.tensors, [](const TensorInfo& tensor) {
        return tensor.name.find("attn_") != std::string::npos && !tensor.name.starts_with("blk.3.");
    });
    model.add("shared.ffn_down.weight", {512, 8});
    const Plan plan = plan_for(model, "Q4_K_M");
    CHECK(type_of(plan, "blk.3.attn_v.weight") == "Q6_K");
    for (const PlannedTensor& tensor : plan.tensors) {
        CAPTURE(tensor.output.name);
        CHECK(tensor.output.type->is_quantized() == (tensor.output.extent(1) == 8));
    }
}

TEST_CASE("integers and F64 never change type, nor quantized tensors unasked", "[plan]") {
    Model model = make_model({.type = "BF16"});
    model.add("ids.weight", {512, 8}, "I32").add("done.weight", {512, 8}, "Q8_0").add("empty.weight", {512, 0});
    model.add("blk.0.indexer.k_proj.weight", {512, 8}).add("mm.a.code_embd.weight", {512, 8});
    const Plan plan = plan_for(model, "Q8_0");
    CHECK(type_of(plan, "ids.weight") == "I32");
    CHECK(type_of(plan, "done.weight") == "Q8_0");
    for (const char* name : {"empty.weight", "blk.0.indexer.k_proj.weight", "mm.a.code_embd.weight"}) {
        CHECK(type_of(plan, name) == "F32");
    }
    check_refused([&] { plan_for(model, "Q4_0"); }, {"model.gguf", "done.weight", "already quantized as Q8_0", "F16"});
    check_refused([] { plan_for(make_model({.type = "F64"}), "F16"); }, {"stored as F64"});
    check_refused([] { plan_for(Model(), "F16"); }, {"no tensors"});
    CHECK(has_notice(plan_for(Model().add("blk.0.a.lora_a", {512, 8}), "Q8_0"), "no tensor is a weight matrix"));
}

TEST_CASE("the alignment is kept if llama.cpp and the specification both allow it", "[plan]") {
    const auto [given, expected] =
        GENERATE(table<std::uint32_t, std::uint32_t>({{256, 256}, {8, 8}, {24, 32}, {1, 32}}));
    Model model = make_model({.rows = 3});
    model.metadata.set(keys::alignment, given);
    const Plan plan = plan_for(model, "Q3_K_S");
    CHECK(plan.metadata.get<std::uint32_t>(keys::alignment) == expected);
    CHECK(has_notice(plan, "alignment") == (given != expected));
    for (const PlannedTensor& tensor : plan.tensors) {
        CHECK(tensor.output.offset % expected == 0);
    }
}

TEST_CASE("20,000 tensors come out in the order of their blocks", "[plan]") {
    const Plan plan = plan_for(make_model({.blocks = 2223, .row_length = 256, .rows = 2}), "Q4_K_M");
    REQUIRE(plan.tensors.size() == 20010);
    CHECK(plan.tensors[0].output.name == "output.weight");
    CHECK(plan.tensors[3 + 9 * 10].output.name == "blk.10.attn_k.weight");
    CHECK(plan.tensors.back().output.name == "blk.2222.ffn_up.weight");
}

}  // namespace
}  // namespace quantlane::test
