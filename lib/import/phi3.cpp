// Phi-3, Phi-3.5 and Phi-4. The runtime takes their fused matrices as they are.
#include "lib/import/decoder.h"
#include "lib/import/families.h"
#include "lib/import/rope.h"

namespace quantlane::checkpoint {

Blueprint describe_phi3(const Config& config) {
    Decoder phi(config);
    phi.require_activation("hidden_act", {"silu", "swish"});
    add_rope(config, phi.head_size, {.longrope = true, .partial = true}, phi.model);
    const Json window = config["sliding_window"];
    phi.model.settings.set("attention.sliding_window", window ? window.count_between(0, UINT32_MAX) : 0U);
    phi.model.name_for_stripping = "Phi3";

    phi.add({"self_attn.qkv_proj", "attn_qkv", (phi.heads + 2 * phi.kv_heads) * phi.head_size, phi.width});
    phi.add({"self_attn.o_proj", "attn_output", phi.width, phi.heads * phi.head_size});
    phi.add({"post_attention_layernorm", "ffn_norm", phi.width});
    phi.add({"mlp.gate_up_proj", "ffn_up", 2 * phi.inner, phi.width});
    phi.add({"mlp.down_proj", "ffn_down", phi.width, phi.inner});
    return phi.model;
}

}  // namespace quantlane::checkpoint
