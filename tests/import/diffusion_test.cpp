// Diffusion models through `quantize`, from safetensors and from GGUF files without an architecture.
#include <fmt/format.h>

#include "lib/plan/presets.h"
#include "tests/support/catch.h"
#include "tests/support/contents.h"
#include "tests/support/diffusion_models.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

using Extent = std::vector<std::uint64_t>;

Words from_safetensors(const std::string& preset, const Words& more = {}) {
    Words arguments = job(preset, more);
    arguments[0] = "model.safetensors";
    return arguments;
}

std::string in_denoiser(const std::string& name) {
    return "model.diffusion_model." + name;
}

Checkpoint small_wan() {
    Checkpoint model;
    model.add("blocks.0.self_attn.norm_q.weight", {256}, "BF16");
    model.add("text_embedding.2.weight", {8, 256}, "BF16");
    model.add("head.modulation", {1, 6, 256}, "BF16");
    model.add("patch_embedding.weight", {256, 4, 1, 2, 2}, "BF16");
    for (const char* layer : {"self_attn.q", "self_attn.v", "ffn.0", "ffn.2"}) {
        model.add(fmt::format("blocks.0.{}.weight", layer), {8, 256}, "BF16");
    }
    return model;
}

TEST_CASE("SD3.5 keeps its names and shapes, and only its blocks' matrices are quantized", "[diffusion]") {
    const Checkpoint model = make_sd35(256);
    const Workspace folder;
    model.write(folder.path());
    folder.succeeds(from_safetensors("TQ3P"));
    const GgufHeader output = folder.header();
    CHECK(output.metadata.get<std::string>("general.architecture") == "sd3");
    REQUIRE(output.tensors.size() == model.tensors.size());
    for (const TensorInfo& tensor : output.tensors) {
        CAPTURE(tensor.name);
        const Extent& shape = model.tensors.at(tensor.name).shape;
        CHECK(tensor.shape == Extent(shape.rbegin(), shape.rend()));
        const std::string_view matrix_type = tensor.name.find("joint_blocks") == std::string::npos ? "BF16" : "TQ3P";
        CHECK(tensor.type->name == (shape.size() == 1 ? "F32" : matrix_type));
    }
}

TEST_CASE("every preset works on a video model, and leaves five dimensions in F32", "[diffusion]") {
    const Workspace folder;
    small_wan().write(folder.path());
    Importances importances;
    for (const auto& [name, tensor] : small_wan().tensors) {
        if (name.starts_with("blocks.") && tensor.shape.size() == 2) {
            importances[name].assign(256, 1);
        }
    }
    write_imatrix(folder / "imatrix.gguf", importances);
    for (const Preset& preset : presets()) {
        CAPTURE(preset.name);
        folder.succeeds(from_safetensors(std::string(preset.name), {"--imatrix", "imatrix.gguf"}));
        CHECK(folder.type_of("blocks.0.ffn.0.weight") == preset.base->name);
        CHECK(folder.type_of("patch_embedding.weight") == "F32");
        CHECK(folder.type_of("head.modulation") == "F32");
    }
    const auto tensors = folder.header().tensors;
    CHECK(std::ranges::find(tensors, "patch_embedding.weight", &TensorInfo::name)->shape == Extent{2, 2, 1, 4, 256});
}

TEST_CASE("the mix is ComfyUI-GGUF's, unless an option says otherwise", "[diffusion]") {
    const Workspace folder;
    small_wan().write(folder.path());
    const auto types = [&](const std::string& preset, const Words& more = {}) {
        folder.succeeds(from_safetensors(preset, more));
        return Words{folder.type_of("blocks.0.self_attn.v.weight"), folder.type_of("blocks.0.ffn.2.weight"),
                     folder.type_of("text_embedding.2.weight")};
    };
    CHECK(types("Q4_K_M") == Words{"Q6_K", "Q6_K", "BF16"});
    CHECK(types("Q3_K_M") == Words{"Q5_K", "Q4_K", "BF16"});
    CHECK(types("Q4_0") == Words{"Q4_0", "Q4_1", "BF16"});
    CHECK(types("Q4_K_M", {"--pure"}) == Words{"Q4_K", "Q4_K", "BF16"});
    CHECK(types("Q4_K_M", {"--tensor-type", "ffn=Q8_0"}) == Words{"Q6_K", "Q8_0", "BF16"});
}

TEST_CASE("a GGUF file without metadata keeps its convolutions, autoencoder and long names", "[diffusion]") {
    const std::string long_name = in_denoiser(std::string(120, 'x') + ".weight");
    Model model;
    model.add(in_denoiser("label_emb.0.0.weight"), {256, 8}).add(long_name, {256, 8});
    model.add(in_denoiser("input_blocks.1.0.in_layers.2.weight"), {3, 3, 32, 32});
    model.add(in_denoiser("input_blocks.1.1.proj_in.weight"), {320, 8}).add("first_stage_model.q.weight", {256, 8});
    model.add("position_ids", {77, 1}, "I32").add("tiny.weight", {256, 4});
    const Workspace folder(model);
    const ProcessResult result = folder.succeeds(job("Q4_K_S"));
    check_contains(result.out + result.err, {"149 bytes", "ComfyUI-GGUF"});
    Words types;
    for (const TensorInfo& tensor : model.tensors) {
        types.push_back(folder.type_of(tensor.name));
    }
    CHECK(types == Words{"F16", "Q4_K", "F16", "Q5_0", "F16", "I32", "F32"});
    CHECK(!folder.header().metadata.contains("general.architecture"));
}

TEST_CASE("the way back from ternary planes leaves none, even in a layer that presets spare", "[diffusion]") {
    const Workspace folder;
    small_wan().write(folder.path());
    write_file(folder / "recipe", "quantlane-recipe 1\ntext_embedding.2.weight = TQ3P\n");
    folder.succeeds({"model.safetensors", "-o", "in.gguf", "--type", "TQ3P", "--recipe", "recipe"});
    REQUIRE(std::ranges::count(folder.header("in.gguf").tensors, "TQ3P", [](const auto& t) { return t.type->name; }) ==
            5);
    folder.succeeds(job(GENERATE("F16", "Q8_0"), {"--allow-requantize"}));
    CHECK(folder.type_of("text_embedding.2.weight") == "F16");
}

TEST_CASE("ComfyUI's scaled FP8 gives the file that its values give in F32", "[diffusion]") {
    Checkpoint narrow = small_wan();
    Checkpoint wide = narrow;
    std::string codes;
    std::string values;
    for (int i = 0; i < 8 * 256; ++i) {
        // In E4M3, 0x38 is 1, and each later code up to 2 adds an eighth.
        codes += static_cast<char>((i % 3 == 0 ? 0xb8 : 0x38) + i % 7);
        gguf::append(values, (i % 3 == 0 ? -0.25F : 0.25F) * (1 + static_cast<float>(i % 7) / 8));
    }
    std::string scale;
    gguf::append(scale, 0.25F);
    narrow.tensors["blocks.0.ffn.0.weight"] = {"F8_E4M3", {8, 256}, codes};
    narrow.tensors[GENERATE("blocks.0.ffn.0.scale_weight", "blocks.0.ffn.0.weight_scale")] = {"F32", {}, scale};
    narrow.tensors["blocks.0.ffn.0.scale_input"] = {"F32", {}, scale};
    narrow.tensors["scaled_fp8"] = {"F8_E4M3", {0}, ""};
    wide.tensors["blocks.0.ffn.0.weight"] = {"F32", {8, 256}, values};

    const Workspace folder;
    const auto converted = [&](const Checkpoint& model) {
        model.write(folder.path());
        folder.succeeds(from_safetensors("F32"));
        return tensors_of(folder / "out.gguf");
    };
    CHECK((converted(narrow) == converted(wide)));
}

TEST_CASE("an FP8 weight is refused beside a scale that is not understood, but not beside a norm's", "[diffusion]") {
    const Workspace folder;
    const auto write = [&](const std::string& weight, const std::string& scale) {
        Checkpoint model = small_wan();
        model.tensors["blocks.0.up." + weight] = {"F8_E4M3", {8, 256}, std::string(2048, '\x38')};
        model.add("blocks.0.up" + scale, {1}, "F32");
        model.write(folder.path());
    };
    const Members unknown{{".scale", "weight"}, {".weight._scale", "weight._data"}, {".scales", "qweight"},
                          {"_scale", "weight"}, {".weight_scale_2", "weight"},      {".weight_zero_point", "weight"}};
    for (const auto& [scale, weight] : unknown) {
        write(weight, scale);
        folder.refuses(from_safetensors("F32"), {"blocks.0.up" + scale, "blocks.0.up." + weight, "LAYER.weight_scale"});
    }
    for (const char* unrelated : {".norm.scale", "_norm.scale", "scale.weight"}) {
        write("weight", unrelated);
        folder.succeeds(from_safetensors("F32"));
    }
}

TEST_CASE("an embedded tokenizer's bytes are copied, but integer weights are refused", "[diffusion]") {
    Checkpoint model = small_wan();
    const std::string text = "\x0a\xff\x80";
    model.tensors["spiece_model"] = {"U8", {3}, text};
    const Workspace folder;
    model.write(folder.path());
    folder.succeeds(from_safetensors("Q8_0"));
    const auto bytes = std::as_bytes(std::span(text));
    const auto tensors = tensors_of(folder / "out.gguf");
    CHECK(std::ranges::count(
              tensors, decltype(tensors)::value_type{"spiece_model", {3}, "I8", {bytes.begin(), bytes.end()}}) == 1);

    for (const auto& [name, dtype] : Members{{"up.W_q", "U8"}, {"up.weight._data", "I8"}}) {
        Checkpoint coded = model;
        coded.tensors[name] = {dtype, {2, 2}, "abcd"};
        coded.write(folder.path());
        folder.refuses(from_safetensors("Q8_0"), {name, dtype});
    }
}

TEST_CASE("no remedy sends a diffusion model to a program that cannot run it", "[diffusion]") {
    const Workspace folder;
    small_wan().write(folder.path());
    write_file(folder / "text.txt", "a text");
    folder.refuses(from_safetensors("IQ2_XS"), {"needs an imatrix", "\n  choose a preset that needs none"});
    folder.refuses(from_safetensors("IQ2_XS", {"--calibrate", "text.txt"}), {"no language model", "leave out"});
}

TEST_CASE("any shard stands for the whole set, and none may be missing or replaced", "[diffusion]") {
    const Workspace folder;
    small_wan().write(folder.path());
    small_wan().write(folder.path(), 3);
    folder.succeeds(from_safetensors("Q8_0"));
    folder.succeeds({"model-00002-of-00003.safetensors", "-o", "joined.gguf", "--type", "Q8_0"});
    CHECK((read_file(folder / "joined.gguf") == read_file(folder / "out.gguf")));

    Words arguments{"model-00002-of-00003.safetensors", "-o", "model-00003-of-00003.safetensors", "--type", "Q8_0"};
    folder.refuses(arguments, {"same file"});
    std::filesystem::remove(folder / arguments[2]);
    arguments[2] = "out.gguf";
    folder.refuses(arguments, {"model-00003-of-00003.safetensors"});
}

TEST_CASE("a folder of the diffusers library is refused with the file to name", "[diffusion]") {
    const Workspace folder;
    small_wan().write(folder / "unet");
    std::filesystem::rename(folder / "unet/model.safetensors", folder / "unet/diffusion_pytorch_model.safetensors");
    write_file(folder / "model_index.json", "{}");
    folder.refuses({"unet", "--type", "Q8_0"}, {"unet/diffusion_pytorch_model.safetensors"});
    folder.refuses({".", "--type", "Q8_0"}, {"pipeline", "unet"});
}

TEST_CASE("a stated family brings its rules, and a model with nothing to quantize gets a notice", "[diffusion]") {
    const Workspace folder(Model().add("head.proj.weight", {256, 8}));
    folder.succeeds(job("Q8_0"));
    CHECK(folder.type_of("head.proj.weight") == "Q8_0");
    const ProcessResult result = folder.succeeds(job("Q8_0", {"--override-kv", "general.architecture=str:wan"}));
    CHECK(folder.type_of("head.proj.weight") == "F16");
    check_contains(result.out + result.err, {"none is quantized"});
}

TEST_CASE("scalars and doubles are kept, training copies are dropped aloud, and foreign codes are refused",
          "[diffusion]") {
    Checkpoint model = small_wan();
    std::string third;
    gguf::append(third, 1.0 / 3);
    model.tensors["logit_scale"] = {"F64", {}, third};
    model.add("model_ema.decay", {}, "F32");
    const Workspace folder;
    model.write(folder.path());
    const ProcessResult result = folder.succeeds(from_safetensors("Q8_0"));
    check_contains(result.out + result.err, {"model_ema."});
    CHECK(folder.type_of("model_ema.decay") == "absent");
    const float narrowed = 1.0F / 3;
    const auto bytes = std::as_bytes(std::span(&narrowed, 1));
    const auto tensors = tensors_of(folder / "out.gguf");
    CHECK(std::ranges::count(
              tensors, decltype(tensors)::value_type{"logit_scale", {1}, "F32", {bytes.begin(), bytes.end()}}) == 1);

    model.tensors["packed.weight"] = {"U8", {2, 2}, "abcd"};
    model.write(folder.path());
    folder.refuses(from_safetensors("Q8_0"), {"packed.weight", "U8"});
}

}  // namespace
}  // namespace quantlane::test
