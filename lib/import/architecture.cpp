#include "lib/import/architecture.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <limits>

#include "lib/import/families.h"

namespace quantlane::checkpoint {
namespace {

// Published Gemma 3 checkpoints leave most of these out.
constexpr std::string_view gemma3_defaults = R"({
    "vocab_size": 262208, "max_position_embeddings": 131072, "num_attention_heads": 8, "num_key_value_heads": 4,
    "head_dim": 256, "query_pre_attn_scalar": 256, "rms_norm_eps": 1e-6, "rope_theta": 1e6, "rope_local_base_freq": 1e4,
    "sliding_window": 4096, "sliding_window_pattern": 6, "tie_word_embeddings": true})";

constexpr auto architectures = std::to_array<Architecture>({
    {"GPT2LMHeadModel", "gpt2", describe_gpt2},
    {"LlamaForCausalLM", "llama", describe_llama},
    {"LLaMAForCausalLM", "llama", describe_llama},
    {"MistralForCausalLM", "llama", describe_llama},
    {"MixtralForCausalLM", "llama", describe_llama, R"({"rope_theta": 1e6})"},
    {"Qwen2ForCausalLM", "qwen2", describe_qwen2},
    {"Qwen3ForCausalLM", "qwen3", describe_qwen3, R"({"head_dim": 128})"},
    {"Qwen3MoeForCausalLM", "qwen3moe", describe_qwen3moe, R"({"num_experts": 128, "norm_topk_prob": false})"},
    {"Gemma3ForCausalLM", "gemma3", describe_gemma3, gemma3_defaults},
    {"Gemma3ForConditionalGeneration", "gemma3", describe_gemma3, gemma3_defaults},
    {"Phi3ForCausalLM", "phi3", describe_phi3, R"({"original_max_position_embeddings": 4096})"},
});

constexpr std::string_view convert_first =
    "convert this model to GGUF first, as with llama.cpp's convert_hf_to_gguf.py; a GGUF file may have any "
    "architecture";

}  // namespace

const Architecture& architecture_of(const Json& config) {
    const Json classes = config["architectures"];
    if (classes.begin() == classes.end()) {
        classes.refuse("is missing", R"(add the model's class, as in "architectures": ["LlamaForCausalLM"])");
    }
    const std::string_view wanted = (*classes.begin()).text();
    std::vector<std::string_view> known;
    for (const Architecture& architecture : architectures) {
        if (architecture.class_name == wanted) {
            return architecture;
        }
        known.push_back(architecture.class_name);
    }
    classes.refuse(fmt::format("is {}, but only these can be imported: {}", wanted, fmt::join(known, ", ")),
                   convert_first);
}

void refuse_setting(const Json& setting, std::string_view value) {
    setting.refuse(fmt::format("is {}, which cannot be imported", value), convert_first);
}

std::uint32_t divide_evenly(std::uint32_t whole, std::string_view whole_name, const Json& parts) {
    const std::uint32_t count = parts.count_between(1, whole);
    if (whole % count != 0) {
        parts.refuse(fmt::format("is {}, which does not divide {}, {}", count, whole_name, whole));
    }
    return whole / count;
}

float positive(const Json& setting) {
    const double value = setting.real();
    if (value < std::numeric_limits<float>::min() || value > std::numeric_limits<float>::max()) {
        setting.refuse(fmt::format("is {}, but must be above 0 and fit a 32-bit float", value));
    }
    return static_cast<float>(value);
}

}  // namespace quantlane::checkpoint
