#include "lib/import/families.h"

namespace quantlane::checkpoint {
namespace {

void refuse_variants(const Config& config) {
    if (const Json activation = config["activation_function"]; activation && !activation.text().starts_with("gelu")) {
        refuse_setting(activation, activation.text());
    }
    if (const Json scaled = config["scale_attn_weights"]; !scaled.flag_or(true)) {
        refuse_setting(scaled, "false");
    }
    if (const Json by_layer = config["scale_attn_by_inverse_layer_idx"]; by_layer.flag_or(false)) {
        refuse_setting(by_layer, "true");
    }
}

}  // namespace

Blueprint describe_gpt2(const Config& config) {
    refuse_variants(config);
    Blueprint model;
    model.vocabulary = config["vocab_size"].count_between(1, largest_vocabulary);
    model.blocks = config["n_layer"].count_between(1, most_blocks);
    const std::uint32_t context = config["n_positions"].otherwise(config["n_ctx"]).count_between(1, UINT32_MAX);
    const std::uint32_t width = config["n_embd"].count_between(1, largest_width / 4);
    const std::uint32_t inner = config["n_inner"] ? config["n_inner"].count_between(1, largest_width) : 4 * width;
    const std::uint32_t head_size = divide_evenly(width, "n_embd", config["n_head"]);

    model.settings.set("block_count", model.blocks);
    model.settings.set("context_length", context);
    model.settings.set("embedding_length", width);
    model.settings.set("feed_forward_length", inner);
    model.settings.set("attention.head_count", width / head_size);
    model.settings.set("attention.layer_norm_epsilon", positive(config["layer_norm_epsilon"]));

    model.names = {
        .prefixes = {"transformer.", ""}, .block = "h.", .dropped_endings = {".attn.bias", ".attn.masked_bias"}};
    constexpr Presence required = Presence::required;
    const Presence head = config["tie_word_embeddings"].flag_or(true) ? Presence::optional : required;
    model.outer_layers = {
        {"wte", "token_embd", model.vocabulary, width},
        {.stored = "wpe", .name = "position_embd", .rows = context, .row_length = width, .as_f32 = true},
        {"ln_f", "output_norm", width, 0, required},
        {"lm_head", "output", model.vocabulary, width, Presence::never, head},
    };
    model.block_layers = {
        {"ln_1", "attn_norm", width, 0, required},
        {"attn.c_attn", "attn_qkv", 3 * width, width, required, required, Layout::transposed},
        {"attn.c_proj", "attn_output", width, width, required, required, Layout::transposed},
        {"ln_2", "ffn_norm", width, 0, required},
        {"mlp.c_fc", "ffn_up", inner, width, required, required, Layout::transposed},
        {"mlp.c_proj", "ffn_down", width, inner, required, required, Layout::transposed},
    };
    return model;
}

}  // namespace quantlane::checkpoint
