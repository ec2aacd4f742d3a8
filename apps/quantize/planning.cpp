#include "apps/quantize/planning.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/common/program.h"
#include "apps/common/progress_bar.h"
#include "apps/quantize/budgeting.h"
#include "apps/quantize/destinations.h"
#include "apps/quantize/preset_arguments.h"
#include "lib/feedback/feedback_pass.h"
#include "lib/plan/survey.h"
#include "lib/recipe/like.h"
#include "lib/source/gguf_source.h"

namespace quantlane {

Planning::Planning(const Options& options, const Source& source)
    : options_(&options), source_(&source), presets_(options.presets), planner_(source, read_plan_options()) {}

PlanOptions Planning::read_plan_options() {
    const Options& options = *options_;
    PlanOptions plan = options.plan;
    // Scripts for llama-quantize ask for sizes before they have an imatrix.
    plan.preview = options.dry_run && options.positional_preset;

    options.budget ? follow_budget(*options.budget, plan) : follow_presets(plan);
    return plan;
}

void Planning::follow_presets(PlanOptions& plan) {
    Recipe recipe = read_recipe_option();
    plan.recipe.swap(recipe.rules);
    if (presets_.empty()) {
        if (recipe.preset == nullptr) {
            throw UsageError("--recipe", "the recipe names no preset",
                             "add a line such as `preset Q4_K_M`, or pass --type");
        }
        presets_.push_back(recipe.preset);
    }
    preset_is_recipes_own_ = presets_.size() == 1 && (recipe.preset == nullptr || recipe.preset == presets_.front());
    check_presets_matter(plan, recipe);
    std::vector<std::filesystem::path> outputs(presets_.size());
    std::ranges::transform(presets_, outputs.begin(), [&](const Preset* preset) { return output_for(*preset); });
    add_importance(plan, outputs);
}

void Planning::follow_budget(const Budget& budget, PlanOptions& plan) {
    add_importance(plan, std::vector{budget_output_path(*options_)});
    budget_choice_ = choose_within_budget(budget, *options_, *source_, plan, importance_);
    plan.recipe = budget_choice_->recipe.rules;
    presets_ = {budget_choice_->recipe.preset};
}

void Planning::add_importance(PlanOptions& plan, std::span<const std::filesystem::path> outputs) {
    const Options& options = *options_;
    const auto set_maker = [&](const Importance& importance) {
        plan.maker = {QUANTLANE_VERSION, std::string(name_of(options.pipeline.effort)),
                      importance_settings(options, importance)};
    };
    importance_ = gather_importance(options, *source_, inputs(), outputs, [&](const Importance& so_far) {
        if (options.budget) {
            set_maker(so_far);
            try_budget(*options.budget, options, *source_, plan, so_far);
        }
    });
    set_maker(importance_);
    plan.imatrix = importance_.imatrix ? &*importance_.imatrix : nullptr;
}

// The survey also refuses faulty rules, keys and layers, and does so here before any calibration.
void Planning::check_presets_matter(const PlanOptions& plan, const Recipe& recipe) const {
    const Options& options = *options_;
    if (!plan.has_rules() && !options.calibration_text) {
        return;
    }
    const Survey survey(*source_, plan);
    const auto is_ruled = [](const SurveyedTensor& tensor) { return tensor.demand.has_value(); };
    const auto is_open = [](const SurveyedTensor& tensor) { return !tensor.demand && !tensor.reason_to_keep; };
    if (std::ranges::none_of(survey.tensors, is_ruled) || std::ranges::any_of(survey.tensors, is_open)) {
        return;
    }
    const std::optional<std::filesystem::path>& file = options.like ? options.like : options.recipe;
    const std::string cause =
        fmt::format("{} the type of every tensor", file ? file->string() + " decides" : "the rules decide");
    const std::string other_way = options.like ? "--like" : "the rules that the preset should replace";
    if (presets_.size() > 1) {
        throw UsageError("--type", cause + ", so all these presets would give the same mix",
                         "name one preset, or leave out " + other_way);
    }
    const std::vector<const Preset*>& stated = recipe.stated_presets;
    if (!stated.empty() && std::ranges::find(stated, presets_.front()) == stated.end()) {
        throw UsageError(
            options.positional_preset ? "PRESET" : "--type",
            fmt::format("{}, so {} would only mislabel a {} mix", cause, presets_.front()->name, stated.front()->name),
            "leave out the preset, or " + other_way);
    }
    if (plan.pure && file) {
        throw UsageError("--pure", cause + ", so this would change none", "leave out --pure, or " + other_way);
    }
    if (plan.pure) {
        warn(options, "--pure has no effect: " + cause);
    }
}

Plan Planning::plan_for(const Preset& preset) {
    const Options& options = *options_;
    Plan plan = planner_.plan(preset);
    if (budget_choice_) {
        plan.notices.insert(plan.notices.end(), budget_choice_->notices.begin(), budget_choice_->notices.end());
    }
    if (!importance_.chunks || options.no_feedback || options.dry_run) {
        return plan;
    }
    if (!options.feeds_back()) {
        plan.notices.emplace_back("errors are not fed back, since the text would run through layers that are pruned");
        return plan;
    }
    if (options.imatrix || !options.merged_imatrices.empty()) {
        plan.notices.emplace_back("feedback uses the text alone; add --no-feedback to use the imatrix files as well");
    }
    const std::filesystem::path output = output_for(preset);
    try_destinations(options, *source_, inputs(), {&output, 1});
    ProgressBar bar;
    model::prepare_with_feedback(
        plan, model::Transformer(*source_, {.threads = options.pipeline.threads}), *importance_.chunks,
        importance_.head_inputs,
        {options.pipeline.effort, output, inputs(), options.quiet ? ProgressListener() : bar.listener()});
    return plan;
}

Recipe Planning::read_recipe_option() {
    const Options& options = *options_;
    if (options.like) {
        const GgufSource other(*options.like);
        like_files_ = other.files();
        return recipe_like(other);
    }
    return options.recipe ? read_recipe(*options.recipe) : Recipe();
}

void Planning::save_recipe(const Plan& plan) const {
    if (const std::optional<std::filesystem::path>& path = options_->save_recipe) {
        // The user may have edited the one that is there.
        if (const auto aside = options_->saves_recipe_unasked ? set_other_recipe_aside(plan, *path) : std::nullopt) {
            warn(*options_, "the earlier recipe differs, and is kept as " + printable(aside->string()));
        }
        quantlane::save_recipe(plan, *path, inputs());
    }
}

std::filesystem::path Planning::output_for(const Preset& preset) const {
    return output_path(*options_, preset, preset_is_recipes_own_);
}

std::vector<std::filesystem::path> Planning::inputs() const {
    std::vector<std::filesystem::path> files = source_->files();
    files.insert(files.end(), options_->rule_files.begin(), options_->rule_files.end());
    files.insert(files.end(), like_files_.begin(), like_files_.end());
    std::ranges::copy(importance_inputs(*options_), std::back_inserter(files));
    if (options_->recipe) {
        files.push_back(*options_->recipe);
    }
    return files;
}

}  // namespace quantlane
