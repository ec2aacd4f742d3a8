#include "samples/sample_model.h"

#include <fmt/format.h>

#include <cstring>
#include <string>
#include <utility>

#include "formats/gguf/keys.h"
#include "formats/registry.h"

namespace quantlane {
namespace {

// The n-th output of SplitMix64 (Steele, Lea and Flood, 2014), which needs none of the earlier ones.
std::uint64_t random_bits(std::uint64_t seed, std::uint64_t n) {
    std::uint64_t bits = seed + (n + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

// The sum of four uniform numbers: a bell around zero, with a standard deviation of 0.018.
float bell_shaped(std::uint64_t bits) {
    int sum = 0;
    for (int shift = 0; shift < 64; shift += 16) {
        sum += static_cast<std::int16_t>(bits >> shift);
    }
    return static_cast<float>(sum) * 0x1p-21F;
}

}  // namespace

SampleModel::SampleModel(const SampleOptions& options) : seed_(options.seed) {
    const std::uint32_t width = options.width;
    const std::uint32_t hidden = 3 * width;

    metadata_.set(keys::architecture, "llama");
    metadata_.set("general.name", "quantlane sample");
    metadata_.set("llama.block_count", options.layers);
    metadata_.set("llama.context_length", std::uint32_t{512});
    metadata_.set("llama.embedding_length", width);
    metadata_.set("llama.feed_forward_length", hidden);
    metadata_.set("llama.attention.head_count", width / head_width);
    metadata_.set("llama.attention.head_count_kv", width / head_width);
    metadata_.set("llama.attention.layer_norm_rms_epsilon", 1e-5F);
    metadata_.set("llama.vocab_size", options.vocabulary);
    metadata_.set("tokenizer.ggml.model", "none");

    const auto add = [&](const std::string& name, std::vector<std::uint64_t> shape) {
        tensors_.push_back({name + ".weight", std::move(shape), &type_named("F32")});
    };
    add("token_embd", {width, options.vocabulary});
    add("output_norm", {width});
    for (std::uint32_t layer = 0; layer < options.layers; ++layer) {
        const std::string block = fmt::format("blk.{}.", layer);
        add(block + "attn_norm", {width});
        for (const char* name : {"attn_q", "attn_k", "attn_v", "attn_output"}) {
            add(block + name, {width, width});
        }
        add(block + "ffn_norm", {width});
        add(block + "ffn_gate", {width, hidden});
        add(block + "ffn_up", {width, hidden});
        add(block + "ffn_down", {hidden, width});
    }
}

Imatrix SampleModel::made_up_imatrix() const {
    Imatrix imatrix;
    for (const TensorInfo& tensor : tensors_) {
        if (tensor.name.starts_with("blk.") && tensor.shape.size() == 2) {
            imatrix.counts[tensor.name] = {1};
            std::vector<float>& values = imatrix.entries[tensor.name];
            while (values.size() < tensor.row_length()) {
                values.push_back(static_cast<float>(1 + values.size() % 7));
            }
        }
    }
    return imatrix;
}

void SampleModel::read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const {
    const std::uint64_t tensor_seed = random_bits(seed_, tensor);
    const float mean = tensors_[tensor].shape.size() == 1 ? 1 : 0;  // A norm's gains lie near one.
    for (std::size_t i = 0; i < bytes.size(); i += sizeof(float)) {
        const float weight = mean + bell_shaped(random_bits(tensor_seed, (offset + i) / sizeof(float)));
        std::memcpy(&bytes[i], &weight, sizeof weight);
    }
}

}  // namespace quantlane
