#include "lib/source/diffusion_families.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "lib/common/text.h"
#include "lib/common/word_list.h"

namespace quantlane {
namespace {

constexpr std::string_view flux_spared = "txt_in. img_in. time_in. vector_in. guidance_in. final_layer.";
constexpr std::string_view unet_spared =
    "class_embedding. time_embedding. add_embedding. time_embed. label_emb. conv_in. conv_out. "
    "=input_blocks.0.0.weight =out.2.weight";

// The first match decides, so SDXL comes before SD 1, some of whose marks it has.
constexpr auto families = std::to_array<DiffusionFamily>({
    {"flux", "double_blocks.0.img_attn.proj.weight", flux_spared},
    {"sd3", "joint_blocks.0.x_block.attn.qkv.weight",
     "final_layer. time_text_embed. context_embedder. t_embedder. y_embedder. x_embedder. =proj_out.weight"},
    {"aura", "double_layers.3.modX.1.weight",
     "t_embedder. init_x_linear. =modF.1.weight =cond_seq_linear.weight =final_linear.weight"},
    {"hidream", "caption_projection.0.linear.weight double_stream_blocks.0.block.ff_i.shared_experts.w3.weight",
     "p_embedder. t_embedder. x_embedder. final_layer. caption_projection.", ".ff_i.gate.weight img_emb.emb_pos"},
    {"cosmos", "blocks.0.mlp.layer1.weight blocks.0.adaln_modulation_cross_attn.1.weight",
     "p_embedder. t_embedder. t_embedding_norm. x_embedder. final_layer.", "pos_embedder"},
    {"ltxv",
     "adaln_single.emb.timestep_embedder.linear_2.weight transformer_blocks.27.scale_shift_table "
     "caption_projection.linear_2.weight",
     "adaln_single. caption_projection. patchify_proj. proj_out.", "scale_shift_table"},
    {"hyvid", "double_blocks.0.img_attn_proj.weight txt_in.individual_token_refiner.blocks.1.self_attn_qkv.weight",
     flux_spared},
    {"wan", "blocks.0.self_attn.norm_q.weight text_embedding.2.weight head.modulation",
     "modulation. patch_embedding. text_embedding. time_projection. time_embedding. img_emb. head.", ".modulation"},
    {"sdxl",
     "label_emb.0.0.weight | add_embedding.linear_1.weight down_blocks.0.downsamplers.0.conv.weight | "
     "input_blocks.3.0.op.weight input_blocks.6.0.op.weight output_blocks.2.2.conv.weight "
     "output_blocks.5.2.conv.weight",
     unet_spared},
    {"sd1",
     "down_blocks.0.downsamplers.0.conv.weight | input_blocks.3.0.op.weight input_blocks.6.0.op.weight "
     "input_blocks.9.0.op.weight output_blocks.2.1.conv.weight output_blocks.5.2.conv.weight "
     "output_blocks.8.2.conv.weight",
     unet_spared},
    {"lumina2", "cap_embedder.1.weight context_refiner.0.attention.qkv.weight",
     "t_embedder. x_embedder. final_layer. cap_embedder. context_refiner. noise_refiner."},
    {"qwen_image", "transformer_blocks.0.img_mod.1.weight txt_norm.weight",
     "img_in. txt_in. time_text_embed. norm_out. =proj_out.weight"},
});

}  // namespace

const DiffusionFamily* diffusion_family_named(std::string_view architecture) {
    const auto* const found = std::ranges::find(families, architecture, &DiffusionFamily::name);
    return found == families.end() ? nullptr : found;
}

const DiffusionFamily* detect_diffusion_family(std::span<const TensorInfo> tensors) {
    std::unordered_set<std::string_view> names;
    for (const TensorInfo& tensor : tensors) {
        names.insert(name_in_denoiser(tensor.name));
    }
    const auto* const found = std::ranges::find_if(families, [&](const DiffusionFamily& family) {
        return std::ranges::any_of(split(family.marks, '|'), [&](std::string_view marks) {
            return !any_word(marks, [&](std::string_view mark) { return !names.contains(mark); });
        });
    });
    return found == families.end() ? nullptr : found;
}

std::string_view name_in_denoiser(std::string_view name) {
    for (const std::string_view prefix : {"model.diffusion_model.", "model.", "net."}) {
        if (name.starts_with(prefix)) {
            return name.substr(prefix.size());
        }
    }
    return name;
}

}  // namespace quantlane
