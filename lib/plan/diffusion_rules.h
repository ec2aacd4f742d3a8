// The types that a diffusion model's tensors get, so that both stable-diffusion.cpp and ComfyUI-GGUF load the file.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/plan/mix.h"
#include "lib/plan/plan.h"
#include "lib/source/diffusion_families.h"

namespace quantlane {

class DiffusionRules {
public:
    // They apply if the architecture is a diffusion family's, or if there is none and the names are not llama.cpp's.
    static std::optional<DiffusionRules> for_model(std::string_view architecture, std::span<const TensorInfo> tensors);

    // Why no preset quantizes the tensor, if none does.
    [[nodiscard]] std::optional<std::string_view> reason_to_spare(const TensorInfo& tensor) const;

    // Of a tensor that is spared.
    [[nodiscard]] const TensorType& spared_type(const TensorInfo& tensor, const Preset& preset) const;

    // What the user should know about loading the file.
    [[nodiscard]] std::vector<std::string> notices(const Plan& plan) const;

private:
    explicit DiffusionRules(const DiffusionFamily* family) : family_(family) {}

    [[nodiscard]] std::optional<std::string_view> reason_for_f32(const TensorInfo& tensor) const;
    [[nodiscard]] std::optional<std::string_view> reason_for_floats(const TensorInfo& tensor) const;

    const DiffusionFamily* family_;  // Null if it is unknown.
};

// A preset's mix of types for the tensors that are not spared.
class DiffusionMix {
public:
    explicit DiffusionMix(const Preset& preset) : preset_(&preset) {}

    // It counts the tensors before this one, so call it once for each, in output order.
    Choice next(const TensorInfo& tensor);

private:
    const Preset* preset_;
    std::size_t values_seen_ = 0;
};

}  // namespace quantlane
