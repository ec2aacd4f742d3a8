#include "tests/support/checkpoints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <functional>
#include <numeric>
#include <utility>

#include "formats/gguf/metadata.h"
#include "tests/support/models.h"

namespace quantlane::test {
namespace {

using std::to_string;

// Byte-level BPE spells a printable byte as the code point of that number, and the others as U+0100 and up.
std::string spelling_of(int byte, int& unprintable) {
    const bool printable = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
    return fmt::format(R"("\u{:04x}")", printable ? byte : 256 + unprintable++);
}

Checkpoint with_tokenizer(const CheckpointShape& shape) {
    Checkpoint checkpoint;
    checkpoint.config = {{"vocab_size", to_string(shape.vocabulary)}, {"bos_token_id", "258"}, {"eos_token_id", "258"}};
    checkpoint.tokenizer = {
        {"model", json_object(byte_level_model())},
        {"pre_tokenizer", R"({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true})"},
        {"added_tokens", R"([{"id": 258, "content": "<|endoftext|>", "special": true, "single_word": false,
            "lstrip": false, "rstrip": false, "normalized": false}])"},
    };
    return checkpoint;
}

std::string delimited_field(char tag, const std::string& bytes) {
    std::string field{tag};
    std::size_t size = bytes.size();
    for (; size >= 128; size /= 128) {
        field += static_cast<char>(size % 128 + 128);
    }
    return field + static_cast<char>(size) + bytes;
}

// A Llama under another name, with a change to each block.
Checkpoint llama_as(std::string_view class_name, std::string_view model_type, const CheckpointShape& shape,
                    const std::function<void(Checkpoint&, const std::string& prefix)>& change_block) {
    Checkpoint model = make_llama(shape);
    model.config["architectures"] = json_list({json_string(class_name)});
    model.config["model_type"] = json_string(model_type);
    model.config["head_dim"] = to_string(shape.width / shape.heads);
    model.config["pad_token_id"] = "null";
    for (std::uint64_t block = 0; block < shape.blocks; ++block) {
        change_block(model, fmt::format("model.layers.{}.", block));
    }
    return model;
}

}  // namespace

std::string json_string(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        const bool escaped = letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ';
        quoted += escaped ? fmt::format("\\u{:04x}", static_cast<int>(letter)) : std::string{letter};
    }
    return quoted + '"';
}

std::string json_object(const Members& members) {
    std::vector<std::string> lines;
    for (const auto& [key, value] : members) {
        lines.push_back(json_string(key) + ": " + value);
    }
    return fmt::format("{{{}}}\n", fmt::join(lines, ",\n"));
}

std::string json_list(const std::vector<std::string>& elements) {
    return fmt::format("[{}]", fmt::join(elements, ", "));
}

std::string safetensors_file(std::string_view header, std::string_view data) {
    std::string file;
    gguf::append(file, header);
    return file.append(data);
}

std::string sentencepiece_model(const std::vector<Piece>& pieces) {
    std::string model;
    for (const Piece& piece : pieces) {
        std::string fields = delimited_field('\x0a', piece.text) + '\x15';
        gguf::append(fields, piece.score);
        if (piece.type != 1) {
            fields += {'\x18', static_cast<char>(piece.type)};
        }
        model += delimited_field('\x0a', fields);
    }
    return model + delimited_field('\x12', "\x18\x02");  // The trainer's settings: the model is BPE.
}

void Checkpoint::add(const std::string& name, std::vector<std::uint64_t> shape, const std::string& dtype, float mean) {
    const std::uint64_t count = std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies<>());
    const std::uint64_t seed = std::accumulate(name.begin(), name.end(), std::uint64_t{0},
                                               [](std::uint64_t hash, char letter) { return hash * 131 + letter; });
    std::string bytes;
    for (const float weight : seeded_weights(count, seed)) {
        const auto bits = std::bit_cast<std::uint32_t>(mean + 4 * weight);
        if (dtype == "F32") {
            gguf::append(bytes, bits);
        } else {
            gguf::append(bytes, static_cast<std::uint16_t>(bits >> 16U));
        }
    }
    tensors[name] = {dtype, std::move(shape), std::move(bytes)};
}

void Checkpoint::rename(std::string_view from, std::string_view to) {
    std::map<std::string, Tensor> renamed;
    for (auto& [name, tensor] : tensors) {
        const std::size_t found = name.find(from);
        renamed[found == std::string::npos ? name : std::string(name).replace(found, from.size(), to)] =
            std::move(tensor);
    }
    tensors = std::move(renamed);
}

void Checkpoint::write(const std::filesystem::path& folder, int shards) const {
    const auto shard_name = [shards](int shard) {
        return shards == 1 ? "model.safetensors" : fmt::format("model-{:05}-of-{:05}.safetensors", shard + 1, shards);
    };
    std::vector<Members> headers(shards, {{"__metadata__", R"({"format": "pt"})"}});
    std::vector<std::string> data(shards);
    Members weight_map;
    for (const auto& [name, tensor] : tensors) {
        const int shard = static_cast<int>(weight_map.size()) % shards;
        headers[shard][name] = fmt::format(R"({{"dtype": "{}", "shape": {}, "data_offsets": [{}, {}]}})", tensor.dtype,
                                           tensor.shape, data[shard].size(), data[shard].size() + tensor.bytes.size());
        data[shard] += tensor.bytes;
        weight_map[name] = json_string(shard_name(shard));
    }

    std::filesystem::create_directories(folder);
    for (int shard = 0; shard < shards; ++shard) {
        write_file(folder / shard_name(shard), safetensors_file(json_object(headers[shard]), data[shard]));
    }
    if (shards > 1) {
        write_file(folder / "model.safetensors.index.json", json_object({{"weight_map", json_object(weight_map)}}));
    }
    write_file(folder / "config.json", json_object(config));
    if (!tokenizer.empty()) {
        write_file(folder / "tokenizer.json", json_object(tokenizer));
    }
    for (const auto& [name, bytes] : files) {
        std::filesystem::create_directories((folder / name).parent_path());
        write_file(folder / name, bytes);
    }
}

Members byte_level_model() {
    std::string vocab = R"({"Ġt": 256, "he": 257)";
    for (int byte = 0, unprintable = 0; byte < 256; ++byte) {
        vocab += fmt::format(",\n{}: {}", spelling_of(byte, unprintable), byte);
    }
    return {{"type", R"("BPE")"}, {"vocab", vocab + "}"}, {"merges", R"(["Ġ t", "h e"])"}};
}

Checkpoint make_gpt2(const CheckpointShape& shape) {
    Checkpoint model = with_tokenizer(shape);
    model.config.insert({
        {"architectures", R"(["GPT2LMHeadModel"])"},
        {"n_layer", to_string(shape.blocks)},
        {"n_embd", to_string(shape.width)},
        {"n_inner", to_string(shape.inner)},
        {"n_head", to_string(shape.heads)},
        {"n_positions", "256"},
        {"layer_norm_epsilon", "1e-05"},
    });
    const auto add_layer = [&](const std::string& name, const std::vector<std::uint64_t>& extents) {
        model.add(name + ".weight", extents, shape.dtype, extents.size() == 1 ? 1 : 0);
        model.add(name + ".bias", {extents.back()}, shape.dtype);
    };
    model.add("wte.weight", {shape.vocabulary, shape.width}, shape.dtype);
    model.add("wpe.weight", {256, shape.width}, shape.dtype);
    add_layer("ln_f", {shape.width});
    for (std::uint64_t block = 0; block < shape.blocks; ++block) {
        const std::string prefix = fmt::format("h.{}.", block);
        add_layer(prefix + "ln_1", {shape.width});
        add_layer(prefix + "ln_2", {shape.width});
        add_layer(prefix + "attn.c_attn", {shape.width, 3 * shape.width});
        add_layer(prefix + "attn.c_proj", {shape.width, shape.width});
        add_layer(prefix + "mlp.c_fc", {shape.width, shape.inner});
        add_layer(prefix + "mlp.c_proj", {shape.inner, shape.width});
        model.tensors[prefix + "attn.bias"] = {"BOOL", {1, 1, 3, 3}, std::string(9, '\1')};
    }
    return model;
}

Checkpoint make_llama(const CheckpointShape& shape) {
    Checkpoint model = with_tokenizer(shape);
    model.config.insert({
        {"architectures", shape.experts == 0 ? R"(["LlamaForCausalLM"])" : R"(["MixtralForCausalLM"])"},
        {"model_type", shape.experts == 0 ? R"("llama")" : R"("mixtral")"},
        {"num_hidden_layers", to_string(shape.blocks)},
        {"hidden_size", to_string(shape.width)},
        {"intermediate_size", to_string(shape.inner)},
        {"num_attention_heads", to_string(shape.heads)},
        {"num_key_value_heads", to_string(shape.kv_heads)},
        {"max_position_embeddings", "512"},
        {"rms_norm_eps", "1e-05"},
        {"rope_theta", "20000.0"},
        {"rope_scaling", "null"},
    });
    const auto add = [&](const std::string& name, const std::vector<std::uint64_t>& extents) {
        model.add(name + ".weight", extents, shape.dtype, extents.size() == 1 ? 1 : 0);
    };
    add("model.embed_tokens", {shape.vocabulary, shape.width});
    add("model.norm", {shape.width});
    add("lm_head", {shape.vocabulary, shape.width});
    const std::uint64_t keys = shape.width / shape.heads * shape.kv_heads;
    for (std::uint64_t block = 0; block < shape.blocks; ++block) {
        const std::string prefix = fmt::format("model.layers.{}.", block);
        add(prefix + "input_layernorm", {shape.width});
        add(prefix + "post_attention_layernorm", {shape.width});
        add(prefix + "self_attn.q_proj", {shape.width, shape.width});
        add(prefix + "self_attn.k_proj", {keys, shape.width});
        add(prefix + "self_attn.v_proj", {keys, shape.width});
        add(prefix + "self_attn.o_proj", {shape.width, shape.width});
        if (shape.experts == 0) {
            add(prefix + "mlp.gate_proj", {shape.inner, shape.width});
            add(prefix + "mlp.up_proj", {shape.inner, shape.width});
            add(prefix + "mlp.down_proj", {shape.width, shape.inner});
            continue;
        }
        model.config.insert({{"num_local_experts", to_string(shape.experts)}, {"num_experts_per_tok", "2"}});
        add(prefix + "block_sparse_moe.gate", {shape.experts, shape.width});
        for (std::uint64_t expert = 0; expert < shape.experts; ++expert) {
            const std::string name = fmt::format("{}block_sparse_moe.experts.{}.", prefix, expert);
            add(name + "w1", {shape.inner, shape.width});
            add(name + "w3", {shape.inner, shape.width});
            add(name + "w2", {shape.width, shape.inner});
        }
    }
    return model;
}

Checkpoint make_qwen2(const CheckpointShape& shape) {
    return llama_as("Qwen2ForCausalLM", "qwen2", shape, [&](Checkpoint& model, const std::string& prefix) {
        for (const char* name : {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}) {
            model.add(prefix + name + ".bias", {model.tensors[prefix + name + ".weight"].shape[0]}, shape.dtype);
        }
    });
}

Checkpoint make_qwen3(const CheckpointShape& shape) {
    const auto add_norms = [&](Checkpoint& model, const std::string& prefix) {
        for (const char* name : {"self_attn.q_norm.weight", "self_attn.k_norm.weight"}) {
            model.add(prefix + name, {shape.width / shape.heads}, shape.dtype, 1);
        }
    };
    if (shape.experts == 0) {
        return llama_as("Qwen3ForCausalLM", "qwen3", shape, add_norms);
    }
    Checkpoint model = llama_as("Qwen3MoeForCausalLM", "qwen3_moe", shape, add_norms);
    model.config["moe_intermediate_size"] = to_string(shape.inner);
    model.config["intermediate_size"] = to_string(2 * shape.inner);
    model.config["norm_topk_prob"] = "true";
    for (const auto& [from, to] :
         Members{{"block_sparse_moe", "mlp"}, {"w1", "gate_proj"}, {"w2", "down_proj"}, {"w3", "up_proj"}}) {
        model.rename(from, to);
    }
    return model;
}

Checkpoint make_gemma3(const CheckpointShape& shape) {
    const std::uint64_t head_size = shape.width / shape.heads;
    Checkpoint gemma =
        llama_as("Gemma3ForCausalLM", "gemma3_text", shape, [&](Checkpoint& model, const std::string& prefix) {
            for (const char* name : {"self_attn.q_norm.weight", "self_attn.k_norm.weight"}) {
                model.add(prefix + name, {head_size}, shape.dtype);
            }
            for (const char* name : {"pre_feedforward_layernorm.weight", "post_feedforward_layernorm.weight"}) {
                model.add(prefix + name, {shape.width}, shape.dtype);
            }
        });
    gemma.tensors.erase("lm_head.weight");
    gemma.config["query_pre_attn_scalar"] = to_string(head_size);
    gemma.config["sliding_window"] = "16";
    return gemma;
}

Checkpoint make_phi3(const CheckpointShape& shape) {
    return llama_as("Phi3ForCausalLM", "phi3", shape, [&](Checkpoint& model, const std::string& prefix) {
        for (const char* name :
             {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "mlp.gate_proj", "mlp.up_proj"}) {
            model.tensors.erase(prefix + name + ".weight");
        }
        const std::uint64_t rows = shape.width / shape.heads * (shape.heads + 2 * shape.kv_heads);
        model.add(prefix + "self_attn.qkv_proj.weight", {rows, shape.width}, shape.dtype);
        model.add(prefix + "mlp.gate_up_proj.weight", {2 * shape.inner, shape.width}, shape.dtype);
    });
}

}  // namespace quantlane::test
