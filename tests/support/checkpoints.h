// Synthetic Hugging Face checkpoints for tests.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace quantlane::test {

// A JSON object. Each value is JSON text.
using Members = std::map<std::string, std::string>;

std::string json_string(std::string_view text);
std::string json_object(const Members& members);
std::string json_list(const std::vector<std::string>& elements);

// The length field, then `header`, then `data`.
std::string safetensors_file(std::string_view header, std::string_view data);

struct Piece {
    std::string text;
    float score = 0;
    std::int32_t type = 1;
};

// The bytes of a tokenizer.model.
std::string sentencepiece_model(const std::vector<Piece>& pieces);

struct Checkpoint {
    struct Tensor {
        std::string dtype;
        std::vector<std::uint64_t> shape;  // The row length last.
        std::string bytes;
    };

    Members config;
    Members tokenizer;  // tokenizer.json, which is left out if this is empty.
    std::map<std::string, Tensor> tensors;
    std::map<std::string, std::string> files;  // Any others. They replace those made from the members above.

    // Seeded by the name, with standard deviation 0.08. `dtype` is F32 or BF16.
    void add(const std::string& name, std::vector<std::uint64_t> shape, const std::string& dtype, float mean = 0);

    // Replaces `from` in each tensor's name that holds it.
    void rename(std::string_view from, std::string_view to);

    // With several shards, the tensors are dealt to them in turn and an index is written.
    void write(const std::filesystem::path& folder, int shards = 1) const;
};

// The "model" of a byte-level tokenizer.json: the 256 bytes, then " t" and "he". Token 258 is added, as <|endoftext|>.
Members byte_level_model();

struct CheckpointShape {
    std::uint64_t blocks = 2;
    std::uint64_t width = 32;
    std::uint64_t inner = 48;
    std::uint64_t heads = 4;
    std::uint64_t kv_heads = 2;
    std::uint64_t experts = 0;
    std::uint64_t vocabulary = 260;
    std::string dtype = "F32";
};

// All are whole models that run. With experts, Llama is Mixtral and Qwen3 is Qwen3-MoE.
Checkpoint make_gpt2(const CheckpointShape& shape = {});
Checkpoint make_llama(const CheckpointShape& shape = {});
Checkpoint make_qwen2(const CheckpointShape& shape = {});
Checkpoint make_qwen3(const CheckpointShape& shape = {});
Checkpoint make_gemma3(const CheckpointShape& shape = {.blocks = 6});
Checkpoint make_phi3(const CheckpointShape& shape = {});

}  // namespace quantlane::test
