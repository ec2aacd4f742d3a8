#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "apps/quantize/importance.h"
#include "apps/quantize/options.h"
#include "lib/plan/plan.h"
#include "lib/recipe/recipe.h"

namespace quantlane {

// From the options to a plan for each preset. Reads the imatrix and the recipe once. Plans point into this object.
class Planning {
public:
    Planning(const Options& options, const Source& source);
    Planning(const Planning&) = delete;
    Planning& operator=(const Planning&) = delete;
    ~Planning() = default;

    // Never empty.
    [[nodiscard]] const std::vector<const Preset*>& presets() const { return presets_; }

    [[nodiscard]] const Importance& importance() const { return importance_; }

    [[nodiscard]] const std::optional<BudgetChoice>& budget_choice() const { return budget_choice_; }

    // An Error concerns this preset alone.
    Plan plan_for(const Preset& preset);

    // Does nothing without --save-recipe.
    void save_recipe(const Plan& plan) const;

    // Without a shard's suffix.
    [[nodiscard]] std::filesystem::path output_for(const Preset& preset) const;

    // Every file that the run reads. An output must not replace any of them.
    [[nodiscard]] std::vector<std::filesystem::path> inputs() const;

private:
    PlanOptions read_plan_options();
    void follow_presets(PlanOptions& plan);
    void follow_budget(const Budget& budget, PlanOptions& plan);
    void add_importance(PlanOptions& plan, std::span<const std::filesystem::path> outputs);
    Recipe read_recipe_option();
    void check_presets_matter(const PlanOptions& plan, const Recipe& recipe) const;

    const Options* options_;
    const Source* source_;
    std::vector<const Preset*> presets_;
    bool preset_is_recipes_own_ = false;
    std::vector<std::filesystem::path> like_files_;
    Importance importance_;
    std::optional<BudgetChoice> budget_choice_;
    Planner planner_;
};

}  // namespace quantlane
