// Gemma 3's language model. The image encoder of the larger ones is left out.
#include <fmt/format.h>

#include <cmath>

#include "lib/import/decoder.h"
#include "lib/import/families.h"
#include "lib/import/rope.h"

namespace quantlane::checkpoint {
namespace {

constexpr std::uint32_t global_period = 6;

// The runtime lets either every block or every sixth see the whole text.
bool has_local_blocks(const Config& config) {
    const Json types = config["layer_types"];
    if (!types) {
        const Json period = config["sliding_window_pattern"];
        if (period.count() != 1 && period.count() != global_period) {
            refuse_setting(period, fmt::to_string(period.count()));
        }
        return period.count() != 1;
    }
    const bool local = types.begin() != types.end() && !(*types.begin()).equals("full_attention");
    std::uint32_t number = 0;
    for (const Json& type : types) {
        const bool global = !local || ++number % global_period == 0;
        if (!type.equals(global ? "full_attention" : "sliding_attention")) {
            refuse_setting(types, "not five sliding blocks to each full one");
        }
    }
    return local;
}

void add_local_attention(const Config& config, Metadata& settings) {
    const Json rope = config["rope_parameters"]["sliding_attention"];
    if (const Json kind = rope["rope_type"]; kind && !kind.equals("default")) {
        refuse_setting(kind, fmt::format("{} for the sliding blocks", kind.text()));
    }
    settings.set("attention.sliding_window", config["sliding_window"].count_between(1, UINT32_MAX));
    settings.set("rope.freq_base_swa", positive(rope["rope_theta"].otherwise(config["rope_local_base_freq"])));
}

// GGUF has no key for the scale of attention, and the runtime guesses it from the number of blocks. Where it guesses
// wrong, the gain of the queries' norm makes up the difference.
float query_correction(const Decoder& gemma) {
    constexpr std::uint32_t blocks_of_27b = 62;
    const std::uint32_t guess = gemma.model.blocks == blocks_of_27b ? gemma.width / gemma.heads : gemma.head_size;
    return std::sqrt(static_cast<float>(guess) / positive(gemma.config["query_pre_attn_scalar"]));
}

}  // namespace

Blueprint describe_gemma3(const Config& config) {
    if (const Json cap = config["attn_logit_softcapping"]) {
        refuse_setting(cap, fmt::to_string(cap.real()));
    }
    if (const Json both_ways = config["use_bidirectional_attention"]; both_ways.flag_or(false)) {
        refuse_setting(both_ways, "true");
    }
    Decoder gemma(config);
    Blueprint& model = gemma.model;
    gemma.require_activation("hidden_activation", {"gelu_pytorch_tanh", "gelu_new"});
    add_rope(config, gemma.head_size, {.linear = true}, model);
    if (has_local_blocks(config)) {
        add_local_attention(config, model.settings);
    }
    if (const Json cap = config["final_logit_softcapping"]; cap.real_or(0) != 0) {
        model.settings.set("final_logit_softcapping", positive(cap));
    }

    model.names.prefixes = {"model.", "language_model.model.", "model.language_model.", "language_model.", ""};
    model.names.dropped_parts = {"vision_tower.", "multi_modal_projector."};
    gemma.add_attention(Layout::copied, Presence::never, Presence::never);
    gemma.add_head_norms();
    gemma.add({"post_attention_layernorm", "post_attention_norm", gemma.width});
    gemma.add({"pre_feedforward_layernorm", "ffn_norm", gemma.width});
    gemma.add_feed_forward(Presence::never);
    gemma.add({"post_feedforward_layernorm", "post_ffw_norm", gemma.width});

    // The checkpoint stores each norm's gain less 1.
    for (std::vector<LayerRule>* layers : {&model.outer_layers, &model.block_layers}) {
        for (LayerRule& layer : *layers) {
            if (layer.row_length == 0) {
                layer.adjustment = {.add = 1, .multiply = layer.name == "attn_q_norm" ? query_correction(gemma) : 1};
            }
        }
    }
    return model;
}

}  // namespace quantlane::checkpoint
