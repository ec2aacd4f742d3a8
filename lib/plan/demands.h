// Which of the user's rules decides each tensor.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/gguf/tensor_info.h"
#include "lib/plan/plan_options.h"

namespace quantlane {

struct Demand {
    const TensorType* type = nullptr;
    std::string reason;

    // Some presets count the tensors of a role. As in llama-quantize, one that --tensor-type takes is not counted.
    // One that a recipe takes is, so that a line of a recipe changes no other tensor.
    bool counted = false;
};

class Demands {
public:
    Demands(const PlanOptions& options, bool tied);
    Demands(const Demands&) = delete;
    Demands& operator=(const Demands&) = delete;
    ~Demands() = default;

    // A tensor that presets keep yields only to a recipe that gives its whole name.
    std::optional<Demand> on(const TensorInfo& tensor, bool kept_by_presets);

    // After the last tensor: the rules that had no effect. It is an Error if the recipe fits no tensor.
    [[nodiscard]] std::vector<std::string> review() const;

private:
    // The furthest that a rule got with any tensor.
    enum class Reach : std::uint8_t { nothing, kept_tensors, beaten, applied };

    [[nodiscard]] bool in_recipe(std::size_t rule) const { return rule >= recipe_start_; }
    void note(std::size_t rule, Reach reach);

    std::vector<TypeRule> rules_;  // The first that matches decides.
    std::size_t recipe_start_;
    RuleIndex index_;
    std::vector<Reach> reaches_;
    std::vector<std::string> outside_recipe_;
};

}  // namespace quantlane
