// The part of planning that is the same for every preset.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/plan/architecture.h"
#include "lib/plan/demands.h"
#include "lib/plan/diffusion_rules.h"
#include "lib/plan/imatrix_entries.h"
#include "lib/plan/pruning.h"

namespace quantlane {

struct SurveyedTensor {
    std::size_t source_index = 0;
    TensorInfo input;  // With the name that it has in the output.
    Role role = Role::other;
    std::optional<std::string_view> reason_to_keep{};
    std::optional<Demand> demand{};
    std::span<const float> importance{};
};

struct Survey {
    Survey(const Source& model, PlanOptions given);

    const Source* source;
    PlanOptions options;
    Metadata overrides;
    Pruning pruning;
    ImatrixEntries entries;
    std::vector<SurveyedTensor> tensors;  // In output order.
    Architecture architecture;
    std::optional<DiffusionRules> diffusion;  // They replace the rules for language models.
    std::vector<std::size_t> kept_shards;
    std::vector<std::string> notices;
};

}  // namespace quantlane
