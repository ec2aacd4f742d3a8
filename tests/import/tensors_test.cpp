#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "lib/import/transposer.h"
#include "tests/import/imported.h"

namespace quantlane::test {
namespace {

using Shape = std::vector<std::uint64_t>;

std::string transposed(const Checkpoint::Tensor& matrix) {
    const std::size_t size = matrix.dtype == "F32" ? 4 : 2;
    std::string result;
    for (std::size_t column = 0; column < matrix.shape[1]; ++column) {
        for (std::size_t row = 0; row < matrix.shape[0]; ++row) {
            result += matrix.bytes.substr((row * matrix.shape[1] + column) * size, size);
        }
    }
    return result;
}

std::string as_f32(const Checkpoint::Tensor& tensor) {
    if (tensor.dtype == "F32") {
        return tensor.bytes;
    }
    std::string result;
    for (std::size_t i = 0; i < tensor.bytes.size(); i += 2) {
        result += std::string(2, '\0') + tensor.bytes.substr(i, 2);
    }
    return result;
}

std::string with_heads_of_eight_interleaved(const std::string& bytes, std::size_t rows) {
    const std::size_t row_bytes = bytes.size() / rows;
    std::string result;
    for (std::size_t head = 0; head < rows; head += 8) {
        for (const std::size_t row : {0, 4, 1, 5, 2, 6, 3, 7}) {
            result += bytes.substr((head + row) * row_bytes, row_bytes);
        }
    }
    return result;
}

TEST_CASE("GPT-2's block matrices are transposed and keep their type, and the rest is copied or widened") {
    const std::string dtype = GENERATE("F32", "BF16");
    const Checkpoint checkpoint = make_gpt2({.width = 36, .inner = 50, .dtype = dtype});
    const Imported model(checkpoint);

    CHECK(model.source->tensors().size() == 4 + 2 * 12);
    CHECK(model.tensor("blk.1.ffn_up.weight").shape == Shape{36, 50});
    CHECK(model.tensor("blk.1.ffn_up.weight").type->name == dtype);
    const Members layers{{"attn_qkv", "attn.c_attn"},
                         {"attn_output", "attn.c_proj"},
                         {"ffn_up", "mlp.c_fc"},
                         {"ffn_down", "mlp.c_proj"}};
    for (const auto& [name, stored] : layers) {
        CAPTURE(dtype, name);
        CHECK(model.bytes("blk.1." + name + ".weight") ==
              transposed(checkpoint.tensors.at("h.1." + stored + ".weight")));
        CHECK(model.bytes("blk.1." + name + ".bias") == as_f32(checkpoint.tensors.at("h.1." + stored + ".bias")));
    }
    CHECK(model.bytes("token_embd.weight") == checkpoint.tensors.at("wte.weight").bytes);
    CHECK(model.bytes("position_embd.weight") == as_f32(checkpoint.tensors.at("wpe.weight")));
    CHECK(model.metadata().get<std::uint32_t>("gpt2.feed_forward_length") == 50U);
    CHECK(model.metadata().get<float>("gpt2.attention.layer_norm_epsilon") == 1e-5F);
}

TEST_CASE("F16 vectors are widened") {
    Checkpoint checkpoint = make_llama();
    std::string ones;
    std::string wide_ones;
    for (int i = 0; i < 32; ++i) {
        gguf::append<std::uint16_t>(ones, 0x3C00);
        gguf::append(wide_ones, 1.0F);
    }
    checkpoint.tensors["model.norm.weight"] = {"F16", {32}, ones};
    CHECK(Imported(checkpoint).bytes("output_norm.weight") == wide_ones);
}

TEST_CASE("GPT-2's names may start with transformer.") {
    const Checkpoint plain = make_gpt2();
    Checkpoint prefixed = plain;
    prefixed.tensors.clear();
    for (const auto& [name, tensor] : plain.tensors) {
        prefixed.tensors["transformer." + name] = tensor;
    }
    CHECK(same_model(*Imported(plain).source, *Imported(prefixed).source));
}

TEST_CASE("llama's queries and keys are interleaved within each head, biases too, and values are not") {
    Checkpoint checkpoint = make_llama({.dtype = "BF16"});
    const std::string attention = "model.layers.1.self_attn.";
    checkpoint.add(attention + "k_proj.bias", {16}, "BF16");
    checkpoint.add(attention + "rotary_emb.inv_freq", {4}, "F32");
    const Imported model(checkpoint);
    const auto stored = [&](const char* name) { return checkpoint.tensors.at(attention + name); };

    CHECK(model.bytes("blk.1.attn_q.weight") == with_heads_of_eight_interleaved(stored("q_proj.weight").bytes, 32));
    CHECK(model.bytes("blk.1.attn_k.weight") == with_heads_of_eight_interleaved(stored("k_proj.weight").bytes, 16));
    CHECK(model.bytes("blk.1.attn_k.bias") == with_heads_of_eight_interleaved(as_f32(stored("k_proj.bias")), 16));
    CHECK(model.bytes("blk.1.attn_v.weight") == stored("v_proj.weight").bytes);
    CHECK(model.metadata().get<std::uint32_t>("llama.attention.head_count_kv") == 2U);
    CHECK(model.metadata().get<std::uint32_t>("llama.rope.dimension_count") == 8U);
}

TEST_CASE("a head size that is not width over heads is taken from head_dim") {
    Checkpoint checkpoint = make_llama({.blocks = 1});
    checkpoint.config["head_dim"] = "6";
    checkpoint.add("model.layers.0.self_attn.q_proj.weight", {24, 32}, "F32");
    checkpoint.add("model.layers.0.self_attn.k_proj.weight", {12, 32}, "F32");
    checkpoint.add("model.layers.0.self_attn.v_proj.weight", {12, 32}, "F32");
    checkpoint.add("model.layers.0.self_attn.o_proj.weight", {32, 24}, "F32");
    CHECK(Imported(checkpoint).metadata().get<std::uint32_t>("llama.attention.key_length") == 6U);
}

TEST_CASE("experts are stacked in numeric order, across shards, and the router is F32") {
    const Checkpoint checkpoint = make_llama({.experts = 12, .dtype = "BF16"});
    const Imported model(checkpoint, 5);
    for (const auto& [name, stored] : Members{{"gate", "w1"}, {"up", "w3"}, {"down", "w2"}}) {
        std::string stack;
        for (int expert = 0; expert < 12; ++expert) {
            stack += checkpoint.tensors
                         .at(fmt::format("model.layers.1.block_sparse_moe.experts.{}.{}.weight", expert, stored))
                         .bytes;
        }
        CHECK(model.bytes("blk.1.ffn_" + name + "_exps.weight") == stack);
    }
    CHECK(model.tensor("blk.1.ffn_down_exps.weight").shape == Shape{48, 32, 12});
    CHECK(model.tensor("blk.1.ffn_gate_inp.weight").type->name == "F32");
    CHECK(model.metadata().get<std::uint32_t>("llama.expert_used_count") == 2U);
}

TEST_CASE("experts that are stacked already, with gate and up in one tensor, give the same model") {
    const Checkpoint apart = make_qwen3({.blocks = 1, .experts = 3, .dtype = "BF16"});
    Checkpoint stacked = apart;
    const std::string prefix = "model.layers.0.mlp.experts.";
    Checkpoint::Tensor gate_up{"BF16", {3, 96, 32}, ""};
    Checkpoint::Tensor down{"BF16", {3, 32, 48}, ""};
    for (int expert = 0; expert < 3; ++expert) {
        for (const std::string name : {"gate", "up", "down"}) {
            (name == "down" ? down : gate_up).bytes +=
                stacked.tensors.extract(fmt::format("{}{}.{}_proj.weight", prefix, expert, name)).mapped().bytes;
        }
    }
    const std::string ending = GENERATE("", ".weight");
    stacked.tensors[prefix + "gate_up_proj" + ending] = gate_up;
    stacked.tensors[prefix + "down_proj" + ending] = down;
    CHECK(same_model(*Imported(apart).source, *Imported(stacked).source));

    stacked.tensors[prefix + "gate_up_proj" + ending].shape = {3, 32, 96};
    check_refused(stacked, {"gate_up_proj", "calls for [3, 96, 32]"});
}

TEST_CASE("Gemma 3 with an image encoder gives the same model as without") {
    const Checkpoint plain = make_gemma3();
    Checkpoint seeing = plain;
    seeing.config = {{"architectures", R"(["Gemma3ForConditionalGeneration"])"},
                     {"hidden_size", "1152"},
                     {"text_config", json_object(plain.config)}};
    seeing.rename("model.", GENERATE("language_model.model.", "model.language_model."));
    seeing.add("vision_tower.vision_model.post_layernorm.weight", {8}, "F32");
    seeing.add("model.multi_modal_projector.mm_soft_emb_norm.weight", {8}, "F32");
    CHECK(same_model(*Imported(plain).source, *Imported(seeing).source));
}

TEST_CASE("Gemma 3's gains are widened before 1 is added") {
    const Checkpoint checkpoint = make_gemma3({.blocks = 6, .dtype = "BF16"});
    const std::string stored = as_f32(checkpoint.tensors.at("model.layers.5.self_attn.q_norm.weight"));
    std::string expected;
    for (std::string_view rest = stored; !rest.empty();) {
        gguf::append(expected, gguf::take<float>(rest) + 1);
    }
    CHECK(Imported(checkpoint).bytes("blk.5.attn_q_norm.weight") == expected);
}

TEST_CASE("a head may be absent only where it is tied") {
    Checkpoint checkpoint = make_llama();
    checkpoint.tensors.erase("lm_head.weight");
    check_refused(checkpoint, {"lm_head.weight is missing"});
    checkpoint.config["tie_word_embeddings"] = "true";
    CHECK(Imported(checkpoint).source->tensors().size() == 2 + 2 * 9);
}

TEST_CASE("any range of a tensor, on any thread, is that part of the whole") {
    const Imported model(GENERATE(make_gpt2({.dtype = "BF16"}), make_gpt2(),
                                  make_llama({.experts = 3, .dtype = "BF16"}), make_gemma3({.blocks = 1})));
    for (std::size_t i = 0; i < model.source->tensors().size(); ++i) {
        const TensorInfo& tensor = model.source->tensors()[i];
        for (const std::size_t weights : {7, 32, 601}) {
            CAPTURE(tensor.name, weights);
            const auto read = [&](std::size_t start, std::span<std::byte> bytes) {
                model.source->read(i, start, bytes);
            };
            REQUIRE(read_in_steps(tensor.bytes(), tensor.type->bytes_for(weights), read) ==
                    read_tensor(*model.source, i));
        }
    }
}

TEST_CASE("the band size does not change a transposed matrix") {
    const std::size_t band_bytes = GENERATE(531 * 4, 30'000, 300'000, 10'000'000);
    const std::size_t step = GENERATE(1'000, 44'444);
    Checkpoint checkpoint;
    checkpoint.add("x", {531, 300}, GENERATE("F32", "BF16"));
    const Checkpoint::Tensor& matrix = checkpoint.tensors.at("x");
    const TempFolder folder;
    write_file(folder / "x", "odd" + matrix.bytes);
    const InputFile file(folder / "x");
    const checkpoint::StoredTensor stored{{"x", matrix.dtype, matrix.shape, 3, matrix.bytes.size()}, &file};

    checkpoint::Transposer transposer(band_bytes);
    const auto read = [&](std::size_t start, std::span<std::byte> bytes) { transposer.read(stored, start, bytes); };
    CAPTURE(band_bytes, step, matrix.dtype);
    CHECK((read_in_steps(stored.bytes, step, read) == transposed(matrix)));
}

TEST_CASE("Llama 3.1's scaling becomes a tensor of divisors") {
    Checkpoint checkpoint = make_llama({.blocks = 1, .width = 128, .heads = 1, .kv_heads = 1});
    checkpoint.config["rope_parameters"] = R"({"rope_type": "llama3", "rope_theta": 500000, "factor": 32})";
    const Imported model(checkpoint);
    CHECK(model.metadata().get<float>("llama.rope.freq_base") == 500000.0F);
    CHECK_FALSE(model.metadata().contains("llama.rope.scaling.type"));

    const std::string bytes = model.bytes("rope_freqs.weight");
    REQUIRE(bytes.size() == 64 * sizeof(float));
    std::string_view rest = bytes;
    for (int pair = 0; pair < 64; ++pair) {
        const double wavelength = 2 * std::numbers::pi * std::pow(500000.0, pair / 64.0);
        const double share = std::clamp((8192 / wavelength - 1) / 3, 0.0, 1.0);
        CAPTURE(pair);
        CHECK(std::abs(gguf::take<float>(rest) * (share + (1 - share) / 32) - 1) < 1e-6);
    }
}

TEST_CASE("linear and YaRN scaling become keys") {
    Checkpoint checkpoint = make_llama();
    checkpoint.config["rope_scaling"] = R"({"type": "linear", "factor": 4})";
    Metadata metadata = Imported(checkpoint).metadata();
    CHECK(metadata.get<std::string>("llama.rope.scaling.type") == "linear");
    CHECK(metadata.get<float>("llama.rope.scaling.factor") == 4.0F);

    checkpoint.config["rope_scaling"] =
        R"({"rope_type": "yarn", "factor": 2.5, "original_max_position_embeddings": 128, "beta_fast": 32})";
    metadata = Imported(checkpoint).metadata();
    CHECK(metadata.get<std::string>("llama.rope.scaling.type") == "yarn");
    CHECK(metadata.get<std::uint32_t>("llama.rope.scaling.original_context_length") == 128U);
    CHECK_FALSE(metadata.contains("llama.rope.scaling.attn_factor"));

    checkpoint.config["rope_scaling"] = R"({"rope_type": "yarn", "factor": 2.5, "attention_factor": 1.5})";
    const float gain = Imported(checkpoint).metadata().get<float>("llama.rope.scaling.attn_factor").value_or(0);
    CHECK(std::abs(gain * (1 + 0.1 * std::log(2.5)) - 1.5) < 1e-6);
}

}  // namespace
}  // namespace quantlane::test
