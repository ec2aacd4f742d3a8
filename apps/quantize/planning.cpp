#include "apps/quantize/planning.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/common/program.h"
#include "apps/common/progress_bar.h"
#include "lib/feedback/feedback_pass.h"
#include "lib/pipeline/output_name.h"
#include "lib/recipe/like.h"
#include "lib/source/gguf_source.h"

namespace quantlane {

void create_output_folder(const Options& options) {
    if (std::error_code failure; options.out_dir && !options.dry_run &&
                                 !std::filesystem::create_directories(*options.out_dir, failure) && failure) {
        throw Error(options.out_dir->string(), "cannot create this folder: " + failure.message(),
                    "choose another --out-dir");
    }
}

Planning::Planning(const Options& options, const Source& source)
    : options_(&options), source_(&source), presets_(options.presets), planner_(source, read_plan_options()) {}

PlanOptions Planning::read_plan_options() {
    const Options& options = *options_;
    PlanOptions plan = options.plan;
    plan.maker = {QUANTLANE_VERSION, std::string(name_of(options.pipeline.effort))};
    // Scripts for llama-quantize ask for sizes before they have an imatrix.
    plan.preview = options.dry_run && options.positional_preset;

    Recipe recipe = read_recipe_option();
    plan.recipe = std::move(recipe.rules);
    if (presets_.empty()) {
        if (recipe.preset == nullptr) {
            throw UsageError("--recipe", "the recipe names no preset",
                             "add a line such as `preset Q4_K_M`, or pass --type");
        }
        presets_.push_back(recipe.preset);
    }
    std::vector<std::filesystem::path> outputs(presets_.size());
    std::ranges::transform(presets_, outputs.begin(), [&](const Preset* preset) { return output_for(*preset); });
    importance_ = gather_importance(options, *source_, inputs(), outputs);
    plan.maker->importance_settings = importance_settings(options, importance_);
    plan.imatrix = importance_.imatrix ? &*importance_.imatrix : nullptr;
    return plan;
}

Plan Planning::plan_for(const Preset& preset) {
    const Options& options = *options_;
    Plan plan = planner_.plan(preset);
    if (!importance_.chunks || options.no_feedback || options.dry_run) {
        return plan;
    }
    if (!options.plan.pruned_blocks.empty()) {
        plan.notices.emplace_back("errors are not fed back, since the text would run through layers that are pruned");
        return plan;
    }
    if (options.imatrix || !options.merged_imatrices.empty()) {
        plan.notices.emplace_back("feedback uses the text alone; add --no-feedback to use the imatrix files as well");
    }
    create_output_folder(options);
    ProgressBar bar;
    model::prepare_with_feedback(
        plan, model::Transformer(*source_, {.threads = options.pipeline.threads}), *importance_.chunks,
        {options.pipeline.effort, output_for(preset), inputs(), options.quiet ? ProgressListener() : bar.listener()});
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
    const Options& options = *options_;
    if (!options.save_recipe) {
        return;
    }
    const auto is_also = [&](const std::filesystem::path& other) {
        return std::filesystem::absolute(other).lexically_normal() ==
               std::filesystem::absolute(*options.save_recipe).lexically_normal();
    };
    if (is_also(output_for(*plan.preset)) || (options.report && is_also(*options.report))) {
        throw UsageError("--save-recipe", "that is also the name of an output", "choose another, such as my.recipe");
    }
    quantlane::save_recipe(plan, *options.save_recipe, inputs());
}

std::filesystem::path Planning::output_for(const Preset& preset) const {
    const Options& options = *options_;
    if (options.output) {
        return *options.output;
    }
    std::filesystem::path path = default_output(options.input, preset.name);
    if (options.positional_preset) {
        path.replace_filename(fmt::format("ggml-model-{}.gguf", *options.positional_preset));
    }
    return options.out_dir ? *options.out_dir / path.filename() : path;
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
