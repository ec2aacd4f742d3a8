// The families of diffusion models, which files do not state and runtimes tell apart by tensor names.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "formats/gguf/tensor_info.h"

namespace quantlane {

// Of a tensor, in bytes.
inline constexpr std::size_t longest_name_in_comfyui = 127;
inline constexpr std::size_t longest_name_in_sd_cpp = 159;

// Lists are words with one space between them. A word of the last two is a part of a name; after =, a whole name.
struct DiffusionFamily {
    std::string_view name;      // The value of general.architecture that ComfyUI-GGUF expects.
    std::string_view marks;     // Tensors that are all present. A | separates lists of which one is enough.
    std::string_view spared;    // Layers that are not quantized.
    std::string_view as_f32{};  // Tensors that are not narrowed.
};

// Null if there is none.
const DiffusionFamily* diffusion_family_named(std::string_view architecture);
const DiffusionFamily* detect_diffusion_family(std::span<const TensorInfo> tensors);

// Without the prefix that a whole checkpoint puts before the denoiser's tensors.
std::string_view name_in_denoiser(std::string_view name);

}  // namespace quantlane
