#include "lib/plan/diffusion_rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "formats/registry.h"
#include "lib/common/word_list.h"
#include "lib/plan/roles.h"

namespace quantlane {
namespace {

constexpr std::uint64_t most_weights_of_small_tensor = 1024;
constexpr std::string_view fast_in_comfyui = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS";

// What stable-diffusion.cpp spares in every model, the same layers under the diffusers library's names, and
// T5's table of positions.
constexpr std::string_view always_spared =
    "img_in. txt_in. time_in. vector_in. guidance_in. final_layer. x_embedder. t_embedder. y_embedder. pos_embed "
    "context_embedder. time_embed. label_emb. embedding "
    "time_text_embed. =norm_out.linear.weight =proj_out.weight relative_attention_bias.";

bool matches_layer(std::string_view words, std::string_view name) {
    name = name_in_denoiser(name);
    return any_word(words, [&](std::string_view word) {
        return word.starts_with('=') ? name == word.substr(1) : name.find(word) != std::string_view::npos;
    });
}

enum class Layer : std::uint8_t { values, fused_attention, down_projection, other };

Layer layer_of(std::string_view name) {
    if (matches_layer("attn_v.weight .to_v.weight .v.weight .attn.w1v.weight .attn.w2v.weight _attn.v_proj.weight",
                      name)) {
        return Layer::values;
    }
    if (matches_layer("attn_qkv.weight attn.qkv.weight attention.qkv.weight", name)) {
        return Layer::fused_attention;
    }
    if (matches_layer("ffn_down .ffn.2.weight .ff.net.2.weight .mlp.layer2.weight .adaln_modulation_mlp.2.weight "
                      ".feed_forward.w2.weight",
                      name) ||
        (matches_layer("experts.", name) && name.ends_with(".w2.weight"))) {
        return Layer::down_projection;
    }
    return Layer::other;
}

struct Raise {
    Layer layer;
    std::string_view presets;
    std::string_view type;
    std::string_view reason;
    std::size_t first_values = std::numeric_limits<std::size_t>::max();
};

// The mix of ComfyUI-GGUF's own tools. The first row that applies decides.
// clang-format off
constexpr std::array raises{
    Raise{Layer::values,          "Q2_K",          "Q3_K", "attention values"},
    Raise{Layer::values,          "Q3_K_M",        "Q5_K", "early attention values", 2},
    Raise{Layer::values,          "Q3_K_M",        "Q4_K", "attention values"},
    Raise{Layer::values,          "Q3_K_L",        "Q5_K", "attention values"},
    Raise{Layer::values,          "Q4_K_S",        "Q5_K", "early attention values", 4},
    Raise{Layer::values,          "Q4_K_M Q5_K_M", "Q6_K", "attention values"},
    Raise{Layer::fused_attention, "Q3_K_M Q3_K_L", "Q4_K", "fused attention"},
    Raise{Layer::fused_attention, "Q4_K_M",        "Q5_K", "fused attention"},
    Raise{Layer::fused_attention, "Q5_K_M",        "Q6_K", "fused attention"},
    Raise{Layer::down_projection, "Q3_K_M",        "Q4_K", "down projection"},
    Raise{Layer::down_projection, "Q3_K_L Q4_K_S", "Q5_K", "down projection"},
    Raise{Layer::down_projection, "Q4_K_M Q5_K_M", "Q6_K", "down projection"},
    Raise{Layer::down_projection, "Q4_0",          "Q4_1", "down projection"},
    Raise{Layer::down_projection, "Q5_0",          "Q5_1", "down projection"},
};
// clang-format on

std::optional<std::string_view> reason_to_copy(const TensorInfo& tensor) {
    if (tensor.type->kind == TypeKind::integer) {
        return "integers";
    }
    if (tensor.weights() == 0) {
        return "empty";
    }
    return std::nullopt;
}

}  // namespace

std::optional<DiffusionRules> DiffusionRules::for_model(std::string_view architecture,
                                                        std::span<const TensorInfo> tensors) {
    if (const DiffusionFamily* stated = diffusion_family_named(architecture)) {
        return DiffusionRules(stated);
    }
    const auto is_llamas = [](const TensorInfo& tensor) {
        return block_of(tensor.name) || has_word("token_embd.weight output.weight", tensor.name);
    };
    // Some converters write "pig" or "cow" whatever the image model is.
    if ((architecture.empty() || has_word("pig cow", architecture)) && std::ranges::none_of(tensors, is_llamas)) {
        return DiffusionRules(detect_diffusion_family(tensors));
    }
    return std::nullopt;
}

std::optional<std::string_view> DiffusionRules::reason_for_f32(const TensorInfo& tensor) const {
    if (tensor.shape.size() < 2) {
        return "one dimension";
    }
    if (tensor.shape.size() > 4) {
        return "five dimensions";
    }
    if (tensor.weights() <= most_weights_of_small_tensor) {
        return "small";
    }
    if (family_ != nullptr && matches_layer(family_->as_f32, tensor.name)) {
        return "needs full precision";
    }
    return std::nullopt;
}

std::optional<std::string_view> DiffusionRules::reason_for_floats(const TensorInfo& tensor) const {
    if (!tensor.name.ends_with("weight")) {
        return "not a weight";
    }
    if (tensor.shape.size() > 2) {
        return "convolution";
    }
    if (matches_layer(always_spared, tensor.name) ||
        (family_ != nullptr && matches_layer(family_->spared, tensor.name))) {
        return "input or output layer";
    }
    if (tensor.name.starts_with("first_stage_model.") || tensor.name.starts_with("vae.")) {
        return "autoencoder";
    }
    return std::nullopt;
}

std::optional<std::string_view> DiffusionRules::reason_to_spare(const TensorInfo& tensor) const {
    for (const auto& reason : {reason_to_copy(tensor), reason_for_f32(tensor), reason_for_floats(tensor)}) {
        if (reason) {
            return reason;
        }
    }
    return std::nullopt;
}

const TensorType& DiffusionRules::spared_type(const TensorInfo& tensor, const Preset& preset) const {
    const TensorType& stored = *tensor.type;
    const TensorType& base = *preset.base;
    // Widening what another tool has quantized brings no precision back, but a stock preset must leave no planes.
    const bool is_settled = stored.is_quantized() && base.is_quantized() &&
                            (stored.kind != TypeKind::ternary_planes || base.kind == TypeKind::ternary_planes);
    if (is_settled || reason_to_copy(tensor)) {
        return stored;
    }
    if (reason_for_f32(tensor)) {
        return type_named("F32");
    }
    if (!base.is_quantized()) {
        return base;
    }
    return stored.name == "BF16" ? stored : type_named("F16");
}

Choice DiffusionMix::next(const TensorInfo& tensor) {
    const Layer layer = layer_of(tensor.name);
    const std::size_t rank = layer == Layer::values ? values_seen_++ : 0;
    for (const Raise& raise : raises) {
        if (raise.layer == layer && rank < raise.first_values && has_word(raise.presets, preset_->name)) {
            return {&type_named(raise.type), raise.reason};
        }
    }
    return {preset_->base, "base type"};
}

std::vector<std::string> DiffusionRules::notices(const Plan& plan) const {
    std::set<std::string_view> slow_types;
    std::string_view longest_name;
    for (const PlannedTensor& planned : plan.tensors) {
        const TensorInfo& tensor = planned.output;
        if (tensor.type->kind == TypeKind::blocks && !has_word(fast_in_comfyui, tensor.type->name)) {
            slow_types.insert(tensor.type->name);
        }
        if (tensor.name.size() > longest_name.size()) {
            longest_name = tensor.name;
        }
    }
    std::vector<std::string> lines;
    if (family_ == nullptr) {
        lines.emplace_back(
            "the tensors' names are neither llama.cpp's nor a known diffusion family's, so the general rules for "
            "image models apply");
    } else if (!slow_types.empty()) {
        lines.push_back(fmt::format("ComfyUI-GGUF has no fast decoder for {}", fmt::join(slow_types, ", ")));
    }
    const auto is_quantized = [](const PlannedTensor& tensor) { return tensor.output.type->is_quantized(); };
    if (plan.preset->base->is_quantized() && std::ranges::none_of(plan.tensors, is_quantized)) {
        lines.emplace_back("every tensor has to stay in floats, so none is quantized; --dry-run gives the reasons");
    }
    if (longest_name.size() > longest_name_in_comfyui) {
        lines.push_back(fmt::format(
            "a tensor's name has {} bytes; ComfyUI-GGUF's tools take {} and stable-diffusion.cpp takes {}: {}",
            longest_name.size(), longest_name_in_comfyui, longest_name_in_sd_cpp, longest_name));
    }
    return lines;
}

}  // namespace quantlane
