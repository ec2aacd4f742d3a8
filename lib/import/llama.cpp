// Llama, and what shares its layers: Mistral, Mixtral and SmolLM.
#include <fmt/format.h>

#include <array>

#include "lib/import/architecture.h"
#include "lib/import/rope.h"

namespace quantlane::checkpoint {
namespace {

constexpr std::array<std::string_view, 4> llama_classes{"LlamaForCausalLM", "LLaMAForCausalLM", "MistralForCausalLM",
                                                        "MixtralForCausalLM"};
constexpr std::array<std::string_view, 3> buffers{".rotary_emb.inv_freq", ".attention.bias", ".attention.masked_bias"};

constexpr Presence never = Presence::never;
constexpr Presence optional = Presence::optional;
constexpr Presence required = Presence::required;

void add_attention(const Json& config, std::uint32_t width, Blueprint& model) {
    const Json heads_setting = config["num_attention_heads"];
    const std::uint32_t heads = heads_setting.count_between(1, largest_width);
    const std::uint32_t kv_heads =
        heads / divide_evenly(heads, "num_attention_heads", config["num_key_value_heads"].otherwise(heads_setting));
    const Json stated_size = config["head_dim"];
    const std::uint32_t head_size = stated_size ? stated_size.count_between(1, largest_width / heads)
                                                : divide_evenly(width, "hidden_size", heads_setting);
    if (head_size % 2 != 0) {
        stated_size.otherwise(heads_setting)
            .refuse(fmt::format("gives heads of {} values, but rotary positions need an even number", head_size));
    }

    model.settings.set("attention.head_count", heads);
    model.settings.set("attention.head_count_kv", kv_heads);
    model.settings.set("attention.key_length", head_size);
    model.settings.set("attention.value_length", head_size);
    model.settings.set("attention.layer_norm_rms_epsilon", positive(config["rms_norm_eps"]));
    add_rope(config, head_size, model);

    const std::uint32_t queries = heads * head_size;
    const std::uint32_t keys = kv_heads * head_size;
    model.block_layers = {
        {"input_layernorm", "attn_norm", width},
        {"self_attn.q_proj", "attn_q", queries, width, optional, required, Layout::rope_pairs, head_size},
        {"self_attn.k_proj", "attn_k", keys, width, optional, required, Layout::rope_pairs, head_size},
        {"self_attn.v_proj", "attn_v", keys, width, optional},
        {"self_attn.o_proj", "attn_output", width, queries, optional},
    };
}

void add_feed_forward(const Json& config, std::uint32_t width, Blueprint& model) {
    if (const Json activation = config["hidden_act"];
        activation && !activation.equals("silu") && !activation.equals("swish")) {
        refuse_setting(activation, activation.text());
    }
    const std::uint32_t inner = config["intermediate_size"].count_between(1, largest_width);
    model.settings.set("feed_forward_length", inner);

    std::vector<LayerRule>& layers = model.block_layers;
    layers.push_back({"post_attention_layernorm", "ffn_norm", width});
    const Json expert_count = config["num_local_experts"].otherwise(config["num_experts"]);
    const std::uint32_t experts = expert_count ? expert_count.count_between(0, most_experts) : 0;
    if (experts == 0) {
        layers.push_back({"mlp.gate_proj", "ffn_gate", inner, width, optional});
        layers.push_back({"mlp.up_proj", "ffn_up", inner, width, optional});
        layers.push_back({"mlp.down_proj", "ffn_down", width, inner, optional});
        return;
    }

    model.settings.set("expert_count", experts);
    model.settings.set("expert_used_count", config["num_experts_per_tok"].count_between(1, experts));
    const auto stacked = [experts](LayerRule rule) {
        rule.experts = experts;
        return rule;
    };
    layers.push_back({.stored = "block_sparse_moe.gate",
                      .name = "ffn_gate_inp",
                      .rows = experts,
                      .row_length = width,
                      .as_f32 = true});
    layers.push_back(stacked({"block_sparse_moe.experts.{}.w1", "ffn_gate_exps", inner, width}));
    layers.push_back(stacked({"block_sparse_moe.experts.{}.w3", "ffn_up_exps", inner, width}));
    layers.push_back(stacked({"block_sparse_moe.experts.{}.w2", "ffn_down_exps", width, inner}));
}

Blueprint describe_llama(const Json& config) {
    Blueprint model;
    model.vocabulary = config["vocab_size"].count_between(1, largest_vocabulary);
    model.blocks = config["num_hidden_layers"].count_between(1, most_blocks);
    const std::uint32_t width = config["hidden_size"].count_between(1, largest_width);

    model.settings.set("block_count", model.blocks);
    model.settings.set("context_length", config["max_position_embeddings"].count_between(1, UINT32_MAX));
    model.settings.set("embedding_length", width);
    model.settings.set("vocab_size", model.vocabulary);

    const Presence head = config["tie_word_embeddings"].flag_or(false) ? optional : required;
    model.outer_layers = {
        {"embed_tokens", "token_embd", model.vocabulary, width},
        {"norm", "output_norm", width},
        {"lm_head", "output", model.vocabulary, width, never, head},
    };
    add_attention(config, width, model);
    add_feed_forward(config, width, model);
    return model;
}

}  // namespace

const Architecture llama{"llama", llama_classes, "model.", "layers.", buffers, describe_llama};

}  // namespace quantlane::checkpoint
