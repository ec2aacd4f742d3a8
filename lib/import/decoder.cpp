#include "lib/import/decoder.h"

#include <fmt/format.h>

#include <algorithm>

namespace quantlane::checkpoint {

Decoder::Decoder(const Config& settings)
    : config(settings),
      width(config["hidden_size"].count_between(1, largest_width)),
      inner(config["intermediate_size"].count_between(1, largest_width)),
      heads(config["num_attention_heads"].count_between(1, largest_width)) {
    const Json heads_setting = config["num_attention_heads"];
    const Json stated_size = config["head_dim"];
    kv_heads =
        heads / divide_evenly(heads, "num_attention_heads", config["num_key_value_heads"].otherwise(heads_setting));
    head_size = stated_size ? stated_size.count_between(1, largest_width / heads)
                            : divide_evenly(width, "hidden_size", heads_setting);
    if (head_size % 2 != 0) {
        stated_size.otherwise(heads_setting)
            .refuse(fmt::format("gives heads of {} values, but rotary positions need an even number", head_size));
    }
    model.vocabulary = config["vocab_size"].count_between(1, largest_vocabulary);
    model.blocks = config["num_hidden_layers"].count_between(1, most_blocks);

    model.settings.set("block_count", model.blocks);
    model.settings.set("context_length", config["max_position_embeddings"].count_between(1, UINT32_MAX));
    model.settings.set("embedding_length", width);
    model.settings.set("feed_forward_length", inner);
    model.settings.set("attention.head_count", heads);
    model.settings.set("attention.head_count_kv", kv_heads);
    model.settings.set("attention.key_length", head_size);
    model.settings.set("attention.value_length", head_size);
    model.settings.set("attention.layer_norm_rms_epsilon", positive(config["rms_norm_eps"]));

    model.names = {
        .prefixes = {"model.", ""},
        .block = "layers.",
        .dropped_endings = {".rotary_emb.inv_freq", ".attention.bias", ".attention.masked_bias"},
    };
    const Presence head = config["tie_word_embeddings"].flag_or(false) ? Presence::optional : Presence::required;
    model.outer_layers = {
        {"embed_tokens", "token_embd", model.vocabulary, width},
        {"norm", "output_norm", width},
        {"lm_head", "output", model.vocabulary, width, Presence::never, head},
    };
    add({"input_layernorm", "attn_norm", width});
}

void Decoder::require_activation(std::string_view key, std::initializer_list<std::string_view> names) const {
    if (const Json stated = config[key];
        stated && std::find(names.begin(), names.end(), stated.text()) == names.end()) {
        refuse_setting(stated, stated.text());
    }
}

void Decoder::add_attention(Layout layout, Presence input_bias, Presence output_bias) {
    const std::uint32_t queries = heads * head_size;
    const std::uint32_t keys = kv_heads * head_size;
    add({"self_attn.q_proj", "attn_q", queries, width, input_bias, Presence::required, layout, head_size});
    add({"self_attn.k_proj", "attn_k", keys, width, input_bias, Presence::required, layout, head_size});
    add({"self_attn.v_proj", "attn_v", keys, width, input_bias});
    add({"self_attn.o_proj", "attn_output", width, queries, output_bias});
}

void Decoder::add_head_norms() {
    add({"self_attn.q_norm", "attn_q_norm", head_size});
    add({"self_attn.k_norm", "attn_k_norm", head_size});
}

void Decoder::add_feed_forward(Presence bias) {
    add({"mlp.gate_proj", "ffn_gate", inner, width, bias});
    add({"mlp.up_proj", "ffn_up", inner, width, bias});
    add({"mlp.down_proj", "ffn_down", width, inner, bias});
}

std::uint32_t Decoder::experts() const {
    const Json count = config["num_local_experts"].otherwise(config["num_experts"]);
    return count ? count.count_between(0, most_experts) : 0;
}

void Decoder::add_experts(const ExpertNames& names, std::uint32_t expert_inner) {
    const std::uint32_t count = experts();
    model.settings.set("expert_count", count);
    model.settings.set("expert_used_count", config["num_experts_per_tok"].count_between(1, count));

    // The second names are those that the transformers library has in memory, and saves if it is asked to.
    add({.stored = names.router,
         .name = "ffn_gate_inp",
         .rows = count,
         .row_length = width,
         .as_f32 = true,
         .other_name = "mlp.gate"});
    const auto add_stack = [&](LayerRule rule, std::string_view stack, Share share) {
        rule.experts = count;
        rule.other_name = stack;
        rule.share = share;
        add(rule);
    };
    add_stack({names.gate, "ffn_gate_exps", expert_inner, width}, "mlp.experts.gate_up_proj", Share::first_half);
    add_stack({names.up, "ffn_up_exps", expert_inner, width}, "mlp.experts.gate_up_proj", Share::second_half);
    add_stack({names.down, "ffn_down_exps", width, expert_inner}, "mlp.experts.down_proj", Share::whole);
}

}  // namespace quantlane::checkpoint
