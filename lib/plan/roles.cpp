#include "lib/plan/roles.h"

#include <array>
#include <charconv>

#include "lib/common/word_list.h"

namespace quantlane {
namespace {

// Names that are equal to one of `names`, or contain one of `parts`.
struct Pattern {
    std::string_view names{};
    std::string_view parts{};

    [[nodiscard]] bool matches(std::string_view name) const {
        return has_word(names, name) ||
               any_word(parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
    }
};

struct RoleRow {
    Role role;
    Pattern pattern;
};

// The first match decides, so a fused ffn_gate_up is a gate.
constexpr std::array role_rows{
    RoleRow{Role::head, {.names = head_name}},
    RoleRow{Role::embedding, {.names = "token_embd.weight per_layer_token_embd.weight"}},
    RoleRow{Role::value, {.parts = "attn_qkv.weight attn_kv_b.weight attn_v.weight"}},
    RoleRow{Role::key, {.parts = "attn_k.weight"}},
    RoleRow{Role::query, {.parts = "attn_q.weight"}},
    RoleRow{Role::attention_output, {.parts = "attn_output.weight"}},
    RoleRow{Role::up, {.parts = "ffn_up"}},
    RoleRow{Role::gate, {.parts = "ffn_gate"}},
    RoleRow{Role::down, {.parts = "ffn_down"}},
};

struct KeptRow {
    std::string_view reason;
    Pattern pattern;
};

// These are tiny, or runtimes use them in operations that take no block types.
constexpr std::array kept_rows{
    KeptRow{"norm", {.parts = "_norm.weight"}},
    KeptRow{"expert router", {.parts = "ffn_gate_inp.weight ffn_gate_tid2eid.weight"}},
    KeptRow{"small projection",
            {.parts = "altup laurel per_layer_model_proj indexer.k_proj.weight indexer.q_proj.weight"}},
    KeptRow{"position table",
            {.names = "position_embd.weight token_types.weight",
             .parts = "attn_rel_b.weight .position_embd sam.pos_embd .rel_pos"}},
    KeptRow{"convolution", {.parts = "ssm_conv1d shortconv.conv.weight sam.neck. sam.net_ .patch_embd .patch_merger"}},
    KeptRow{"small RWKV parameter",
            {.parts = "time_mix_first.weight time_mix_w0.weight time_mix_w1.weight time_mix_w2.weight "
                      "time_mix_v0.weight time_mix_v1.weight time_mix_v2.weight time_mix_a0.weight "
                      "time_mix_a1.weight time_mix_a2.weight time_mix_g1.weight time_mix_g2.weight "
                      "time_mix_decay_w1.weight time_mix_decay_w2.weight time_mix_lerp_fused.weight"}},
    KeptRow{"audio codebook", {.parts = "a.rvq.codebook mm.a.code_embd"}},
};

}  // namespace

Role role_of(std::string_view name) {
    for (const RoleRow& row : role_rows) {
        if (row.pattern.matches(name)) {
            return row.role;
        }
    }
    return Role::other;
}

std::optional<std::uint64_t> block_of(std::string_view name) {
    constexpr std::string_view prefix = "blk.";
    if (!name.starts_with(prefix)) {
        return std::nullopt;
    }
    const char* const end = name.data() + name.size();
    std::uint64_t block = 0;
    const auto [stop, error] = std::from_chars(name.data() + prefix.size(), end, block);
    return error == std::errc() && stop != end && *stop == '.' ? std::optional(block) : std::nullopt;
}

std::optional<std::string_view> reason_to_keep(const TensorInfo& tensor) {
    if (tensor.type->kind == TypeKind::integer) {
        return "integers";
    }
    if (tensor.weights() == 0) {
        return "empty";
    }
    if (tensor.weights() == tensor.row_length()) {
        return "one dimension";
    }
    if (!tensor.name.ends_with("weight")) {
        return "not a weight";
    }
    for (const KeptRow& row : kept_rows) {
        if (row.pattern.matches(tensor.name)) {
            return row.reason;
        }
    }
    return std::nullopt;
}

}  // namespace quantlane
