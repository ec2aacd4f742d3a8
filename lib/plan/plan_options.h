#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/imatrix.h"
#include "lib/plan/key_overrides.h"
#include "lib/plan/type_rules.h"

namespace quantlane {

// What the output's bytes depend on, beside the plan.
struct Maker {
    std::string version;
    std::string effort;
    std::vector<std::string> importance_settings{};  // The options that gave the imatrix, if not just --imatrix.
};

// Everything but the preset that shapes a plan.
struct PlanOptions {
    bool pure = false;                 // The base type wherever it fits.
    const Imatrix* imatrix = nullptr;  // Must outlive the plan.
    bool keep_split = false;           // The source's order of tensors, and its shards.
    bool strict = false;               // A fallback is an Error.
    bool allow_requantize = false;     // From one block type to another.
    bool preview = false;              // The plan is only shown, so a missing imatrix or consent is just a notice.

    // Parts of names that select the imatrix's entries.
    std::vector<std::string> include_weights{};
    std::vector<std::string> exclude_weights{};

    // These beat the preset. lib/plan/demands.cpp has their order.
    bool leave_output = false;
    const TensorType* output_type = nullptr;
    const TensorType* embedding_type = nullptr;
    std::vector<TypeRule> type_rules{};
    std::vector<TypeRule> recipe{};
    [[nodiscard]] bool has_rules() const {
        return leave_output || output_type != nullptr || embedding_type != nullptr || !type_rules.empty() ||
               !recipe.empty();
    }

    std::set<std::uint64_t> pruned_blocks{};
    std::vector<KeyOverride> key_overrides{};

    std::optional<Maker> maker{};  // With it, the output records how it was made.
};

}  // namespace quantlane
