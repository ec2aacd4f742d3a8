// The mix of types within a preset: llama-quantize 9222's choices, as tables.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "lib/plan/architecture.h"
#include "lib/plan/presets.h"
#include "lib/plan/roles.h"

namespace quantlane {

struct Choice {
    const TensorType* type = nullptr;
    std::string_view reason;
    bool is_head = false;  // Also the embedding of a tied model.
};

class Mix {
public:
    Mix(const Preset& preset, const Architecture& architecture, bool has_imatrix)
        : preset_(&preset), architecture_(&architecture), has_imatrix_(has_imatrix) {}

    // Some rules count the tensors before this one, so call it once for each convertible tensor, in output order.
    Choice next(const TensorInfo& tensor, Role role);

private:
    const Preset* preset_;
    const Architecture* architecture_;
    bool has_imatrix_;
    std::map<Role, std::uint64_t> seen_;
};

}  // namespace quantlane
