#include <cmath>
#include <limits>

#include "tests/import/imported.h"

namespace quantlane::test {
namespace {

using Extents = std::vector<std::uint64_t>;

// From the formats' definitions: a sign, an exponent with a bias, and a mantissa with a hidden bit.
float value_of_code(const std::string& dtype, int code) {
    const int mantissa_bits = dtype == "F8_E4M3" ? 3 : 2;
    const int bias = dtype == "F8_E4M3" ? 7 : 15;
    const int exponent = code % 128 >> mantissa_bits;
    const int mantissa = code % (1 << mantissa_bits);
    float magnitude = std::ldexp(static_cast<float>(mantissa + (exponent == 0 ? 0 : 1 << mantissa_bits)),
                                 std::max(exponent, 1) - bias - mantissa_bits);
    if (code % 128 == 127 || exponent == 31) {
        magnitude = mantissa == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
    }
    return code < 128 ? magnitude : -magnitude;
}

struct Fp8Scheme {
    std::string quantization;  // quantization_config
    std::string suffix;        // Of the scales' name, in place of ".weight".
    std::uint64_t block_rows;
    std::uint64_t block_columns;
};

struct Fp8Twins {
    Checkpoint narrow;
    Checkpoint wide;  // The same weights as F32.
};

// Gives every matrix of a block seeded codes and scales.
Fp8Twins with_fp8_matrices(const Checkpoint& model, const std::string& dtype, const Fp8Scheme& scheme) {
    Fp8Twins twins{model, model};
    twins.narrow.config["quantization_config"] = scheme.quantization;
    for (const auto& [name, tensor] : model.tensors) {
        if (tensor.shape.size() != 2 || name.find(".0.") == std::string::npos) {
            continue;
        }
        const std::string layer = name.substr(0, name.rfind('.'));
        const std::uint64_t across = (tensor.shape[1] - 1) / scheme.block_columns + 1;
        twins.narrow.add(layer + scheme.suffix, {(tensor.shape[0] - 1) / scheme.block_rows + 1, across}, "F32");
        twins.narrow.add(layer + ".input_scale", {}, "F32");
        const std::string& scales = twins.narrow.tensors[layer + scheme.suffix].bytes;
        std::string codes;
        std::string floats;
        for (std::uint64_t i = 0; i < tensor.shape[0] * tensor.shape[1]; ++i) {
            const int code = static_cast<unsigned char>(tensor.bytes[4 * i + 1]) & 0xFB;  // Never NaN or infinite.
            const std::uint64_t block =
                i / tensor.shape[1] / scheme.block_rows * across + i % tensor.shape[1] / scheme.block_columns;
            std::string_view scale = std::string_view(scales).substr(4 * block);
            codes += static_cast<char>(code);
            gguf::append(floats, value_of_code(dtype, code) * gguf::take<float>(scale));
        }
        twins.narrow.tensors[name] = {dtype, tensor.shape, codes};
        twins.wide.tensors[name].bytes = floats;
    }
    return twins;
}

std::string compressed_tensors(const std::string& weights) {
    return R"({"quant_method": "compressed-tensors", "format": "float-quantized", "transform_config": {},
        "config_groups": {"group_0": {"weights": )" +
           weights + "}}}";
}

TEST_CASE("every FP8 code has the value that its format defines, and needs no scale") {
    const std::string dtype = GENERATE("F8_E4M3", "F8_E5M2");
    Checkpoint checkpoint = make_llama({.blocks = 1, .width = 16});
    std::string codes;
    for (int code = 0; code < 256; ++code) {
        codes += static_cast<char>(code);
    }
    checkpoint.tensors["model.layers.0.self_attn.o_proj.weight"] = {dtype, {16, 16}, codes};
    const std::string bytes = Imported(checkpoint).bytes("blk.0.attn_output.weight");
    std::string_view rest = bytes;
    for (int code = 0; code < 256; ++code) {
        const auto value = gguf::take<float>(rest);
        const float expected = value_of_code(dtype, code);
        CAPTURE(dtype, code, value, expected);
        CHECK((std::isnan(expected) ? std::isnan(value) : value == expected));
    }
    CHECK(value_of_code(dtype, dtype == "F8_E4M3" ? 0x7E : 0x7B) == (dtype == "F8_E4M3" ? 448 : 57344));
}

TEST_CASE("FP8 weights are scaled before they are permuted, stacked or transposed, in any range") {
    constexpr std::uint64_t whole = 1000;
    const Fp8Scheme scheme = GENERATE_COPY(values<Fp8Scheme>({
        {R"({"quant_method": "fp8", "weight_block_size": [5, 20]})", ".weight_scale_inv", 5, 20},
        {R"({"quant_method": "fp8"})", ".qscale_weight", whole, whole},
        {R"({"quant_method": "modelopt"})", ".weight_scale", 1, whole},
        {"null", ".scale_weight", whole, whole},
        {compressed_tensors(R"({"strategy": "channel"})"), ".weight_scale", 1, whole},
        {compressed_tensors(R"({"strategy": "group", "group_size": 16})"), ".weight_scale", 1, 16},
        {compressed_tensors(R"({"strategy": "block", "block_structure": [16, 3]})"), ".weight_scale", 16, 3},
    }));
    CAPTURE(scheme.quantization);
    for (const Fp8Twins& twins : {with_fp8_matrices(make_llama({.blocks = 1, .experts = 3}), "F8_E4M3", scheme),
                                  with_fp8_matrices(make_gpt2({.blocks = 1}), "F8_E5M2", scheme)}) {
        const Imported narrow(twins.narrow, 3);
        const Imported wide(twins.wide);
        REQUIRE(same_model(*narrow.source, *wide.source));
        for (std::size_t i = 0; i < wide.source->tensors().size(); ++i) {
            const std::string expected = read_tensor(*wide.source, i);
            const auto read = [&](std::size_t at, std::span<std::byte> bytes) { narrow.source->read(i, at, bytes); };
            CHECK((read_in_steps(expected.size(), 37 * sizeof(float), read) == expected));
        }
    }
}

TEST_CASE("FP8 scales may be BF16, and a scalar or a vector") {
    Checkpoint checkpoint = make_llama({.blocks = 1});
    const std::string name = "model.layers.0.self_attn.o_proj.weight";
    checkpoint.tensors[name] = {"F8_E4M3", {32, 32}, std::string(1024, '\x3C')};  // 1.5
    const Extents shape = GENERATE(Extents{}, Extents{1}, Extents{32});
    std::string scales;
    for (std::uint64_t i = 0; i < (shape.empty() ? 1 : shape[0]); ++i) {
        gguf::append<std::uint16_t>(scales, 0x4040);  // 3
    }
    checkpoint.tensors[name + "_scale"] = {"BF16", shape, scales};
    std::string expected;
    for (int i = 0; i < 1024; ++i) {
        gguf::append(expected, 4.5F);
    }
    CHECK((Imported(checkpoint).bytes("blk.0.attn_output.weight") == expected));
}

TEST_CASE("each expert of an FP8 stack has its own blocks, also where the last is partial") {
    Checkpoint checkpoint = make_qwen3({.blocks = 1, .experts = 2});
    std::erase_if(checkpoint.tensors,
                  [](const auto& entry) { return entry.first.find("experts") != std::string::npos; });
    checkpoint.config["quantization_config"] = R"({"quant_method": "fp8", "weight_block_size": [64, 64]})";
    const std::string prefix = "model.layers.0.mlp.experts.";
    checkpoint.add(prefix + "down_proj", {2, 32, 48}, "BF16");
    checkpoint.tensors[prefix + "gate_up_proj"] = {"F8_E4M3", {2, 96, 32}, std::string(6144, '\x38')};  // 1
    std::string scales;
    std::string up;
    for (const float scale : {2.0F, 3.0F, 5.0F, 7.0F}) {
        gguf::append(scales, scale);
        for (int i = 0; i < (scale == 2 || scale == 5 ? 16 : 32) * 32; ++i) {
            gguf::append(up, scale);
        }
    }
    checkpoint.tensors[prefix + "gate_up_proj_scale_inv"] = {"F32", {2, 2, 1}, scales};
    CHECK((Imported(checkpoint).bytes("blk.0.ffn_up_exps.weight") == up));
}

TEST_CASE("scales that cannot be placed are refused") {
    Checkpoint checkpoint =
        with_fp8_matrices(make_llama({.blocks = 1}), "F8_E4M3", {"null", ".weight_scale", 1, 1000}).narrow;
    const std::string name = "model.layers.0.mlp.up_proj.weight";
    SECTION("of another shape") {
        checkpoint.add(name + "_scale", {3, 2}, "F32");
        check_refused(checkpoint, {name + "_scale", "shape is [3, 2]", "[48, 32]", "128 by 128"});
    }
    SECTION("none at all in the tensor") {
        checkpoint.add(name + "_scale", {0}, "F32");
        check_refused(checkpoint, {name + "_scale", "shape is [0]"});
    }
    SECTION("of integers") {
        checkpoint.tensors[name + "_scale"] = {"U8", {}, "x"};
        check_refused(checkpoint, {name + "_scale", "U8"});
    }
    SECTION("twice") {
        checkpoint.add(name + "_scale_inv", {}, "F32");
        check_refused(checkpoint, {name, "two scales"});
    }
    SECTION("with a zero point") {
        checkpoint.add(name + "_zero_point", {}, "F32");
        check_refused(checkpoint, {name + "_zero_point", "no place"});
    }
    SECTION("of weights that are not FP8") {
        checkpoint.add(name, {48, 32}, "BF16");
        check_refused(checkpoint, {name + "_scale", "no place"});
    }
}

TEST_CASE("ways of quantizing that are not plain FP8 are refused") {
    const Members cases{
        {R"({"quant_method": "awq"})", "(awq)"},
        {R"({"quant_method": "fp8", "weight_block_size": [128]})", "two numbers"},
        {R"({"quant_method": "fp8", "weight_block_size": [0, 128]})", "is 0"},
        {R"({"quant_method": "compressed-tensors", "format": "pack-quantized"})", "(pack-quantized)"},
        {R"({"quant_method": "compressed-tensors", "transform_config": {"config_groups": {}}})", "rotation"},
        {compressed_tensors(R"({"strategy": "group", "group_size": 16}},
            "group_1": {"weights": {"strategy": "group", "group_size": 17})"),
         "several sizes"},
    };
    for (const auto& [quantization, phrase] : cases) {
        Checkpoint checkpoint = make_llama({.blocks = 1});
        checkpoint.config["quantization_config"] = quantization;
        check_refused(checkpoint, {"config.json", phrase});
    }
}

}  // namespace
}  // namespace quantlane::test
