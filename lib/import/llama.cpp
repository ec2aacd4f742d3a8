// Llama, and what shares its layers: Mistral, Mixtral and SmolLM.
#include "lib/import/decoder.h"
#include "lib/import/families.h"
#include "lib/import/rope.h"

namespace quantlane::checkpoint {

Blueprint describe_llama(const Config& config) {
    Decoder llama(config);
    llama.require_activation("hidden_act", {"silu", "swish"});
    llama.model.settings.set("vocab_size", llama.model.vocabulary);
    add_rope(config, llama.head_size, {.linear = true, .yarn = true, .llama3 = true}, llama.model);

    llama.add_attention(Layout::rope_pairs, Presence::optional, Presence::optional);
    llama.add({"post_attention_layernorm", "ffn_norm", llama.width});
    if (llama.experts() == 0) {
        llama.add_feed_forward(Presence::optional);
    } else {
        llama.add_experts({"block_sparse_moe.gate", "block_sparse_moe.experts.{}.w1", "block_sparse_moe.experts.{}.w3",
                           "block_sparse_moe.experts.{}.w2"},
                          llama.inner);
    }
    return llama.model;
}

}  // namespace quantlane::checkpoint
