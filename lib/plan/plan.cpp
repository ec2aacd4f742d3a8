#include "lib/plan/plan.h"

#include <algorithm>

#include "lib/plan/checks.h"
#include "lib/plan/estimated_importance.h"
#include "lib/plan/notices.h"
#include "lib/plan/output_metadata.h"
#include "lib/plan/survey.h"
#include "lib/plan/type_choice.h"

namespace quantlane {
namespace {

void add_importance(Plan& plan, const Survey& survey, ImportanceEstimator& estimator) {
    for (std::size_t i = 0; i < plan.tensors.size(); ++i) {
        PlannedTensor& tensor = plan.tensors[i];
        const TensorInfo& input = survey.source->tensors()[tensor.source_index];
        if (tensor.output.type->is_quantized() && *tensor.output.type != *input.type) {
            tensor.importance = survey.tensors[i].importance;
            tensor.estimated_importance = tensor.importance.empty() ? estimator.estimate(input) : nullptr;
        }
    }
}

void lay_out(Plan& plan) {
    std::vector<TensorInfo> outputs;
    outputs.reserve(plan.tensors.size());
    for (PlannedTensor& tensor : plan.tensors) {
        outputs.push_back(std::move(tensor.output));
    }
    plan.layout = lay_out_gguf(plan.metadata, outputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        plan.tensors[i].output = std::move(outputs[i]);
    }
}

}  // namespace

std::uint64_t tensor_bytes(const Plan& plan) {
    std::uint64_t bytes = 0;
    for (const PlannedTensor& tensor : plan.tensors) {
        bytes += tensor.output.bytes();
    }
    return bytes;
}

Planner::Planner(const Source& source, PlanOptions options)
    : survey_(std::make_unique<Survey>(source, std::move(options))),
      estimator_(std::make_unique<ImportanceEstimator>(source, survey_->entries.imatrix())) {}

Planner::~Planner() = default;

Plan Planner::plan(const Preset& preset) {
    const Survey& survey = *survey_;
    Plan plan;
    plan.preset = &preset;
    plan.tensors = choose_types(survey, preset, {.pure = survey.options.pure, .with_demands = true});
    plan.kept_shards = survey.kept_shards;
    add_importance(plan, survey, *estimator_);
    plan.metadata = output_metadata(plan, survey);
    check_plan(plan, survey);
    plan.notices = notices_for(plan, survey);
    lay_out(plan);
    return plan;
}

Plan make_plan(const Source& source, const Preset& preset, const PlanOptions& options) {
    return Planner(source, options).plan(preset);
}

}  // namespace quantlane
