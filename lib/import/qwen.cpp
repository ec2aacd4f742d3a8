// Qwen 1.5 to 3. Qwen3 gives up the attention's biases for a norm on each head.
#include <string>

#include "lib/import/decoder.h"
#include "lib/import/families.h"
#include "lib/import/rope.h"

namespace quantlane::checkpoint {
namespace {

Decoder qwen_up_to_feed_forward(const Config& config, Presence attention_bias) {
    Decoder qwen(config);
    qwen.require_activation("hidden_act", {"silu", "swish"});
    add_rope(config, qwen.head_size, {.linear = true, .yarn = true}, qwen.model);
    qwen.add_attention(Layout::copied, attention_bias, Presence::never);
    qwen.add({"post_attention_layernorm", "ffn_norm", qwen.width});
    return qwen;
}

// The runtime has experts in every block, and always makes the chosen experts' weights sum to 1.
void refuse_other_routing(const Config& config) {
    if (const Json normalised = config["norm_topk_prob"]; !normalised.flag()) {
        refuse_setting(normalised, "false");
    }
    if (const Json step = config["decoder_sparse_step"]; step && step.count() != 1) {
        refuse_setting(step, std::to_string(step.count()));
    }
    if (const Json dense = config["mlp_only_layers"]; dense.begin() != dense.end()) {
        refuse_setting(dense, "not empty");
    }
}

}  // namespace

Blueprint describe_qwen2(const Config& config) {
    Decoder qwen = qwen_up_to_feed_forward(config, Presence::required);
    qwen.add_feed_forward(Presence::never);
    return qwen.model;
}

Blueprint describe_qwen3(const Config& config) {
    Decoder qwen = qwen_up_to_feed_forward(config, Presence::never);
    qwen.add_head_norms();
    qwen.add_feed_forward(Presence::never);
    return qwen.model;
}

Blueprint describe_qwen3moe(const Config& config) {
    refuse_other_routing(config);
    Decoder qwen = qwen_up_to_feed_forward(config, Presence::never);
    qwen.add_head_norms();
    const std::uint32_t expert_inner = config["moe_intermediate_size"].count_between(1, largest_width);
    qwen.model.settings.set("expert_feed_forward_length", expert_inner);
    qwen.add_experts({"mlp.gate", "mlp.experts.{}.gate_proj", "mlp.experts.{}.up_proj", "mlp.experts.{}.down_proj"},
                     expert_inner);
    return qwen.model;
}

}  // namespace quantlane::checkpoint
