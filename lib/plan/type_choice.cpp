#include "lib/plan/type_choice.h"

#include <fmt/format.h>

#include "formats/registry.h"
#include "lib/plan/fallbacks.h"
#include "lib/plan/mix.h"

namespace quantlane {
namespace {

class TypeChooser {
public:
    TypeChooser(const Survey& survey, const Preset& preset, ChoiceMode mode)
        : preset_(&preset),
          mode_(mode),
          has_imatrix_(survey.entries.imatrix() != nullptr),
          mix_(preset, survey.architecture, has_imatrix_),
          diffusion_(survey.diffusion),
          diffusion_mix_(preset) {}

    // In output order.
    PlannedTensor next(const SurveyedTensor& surveyed) {
        const TensorInfo& input = surveyed.input;
        const Choice choice = wanted_for(surveyed);
        PlannedTensor tensor{surveyed.source_index, input, std::string(choice.reason)};
        if (*choice.type == *input.type) {
            tensor.kept = surveyed.reason_to_keep.has_value();
            return tensor;
        }
        const TensorType& fitting = fitting_type(choice, input.row_length());
        tensor.output.type = &fitting;
        if (fitting != *choice.type) {
            tensor.fallback = {choice.type, fmt::format("rows of {} are not a multiple of {}", input.row_length(),
                                                        choice.type->block_weights)};
        } else if (has_imatrix_ && misses_entry(surveyed, fitting) && needs_importance(fitting, *preset_)) {
            tensor.fallback = {&fitting, std::string(lacks_importance)};
            tensor.output.type = &type_without_importance();
        }
        return tensor;
    }

private:
    Choice wanted_for(const SurveyedTensor& surveyed) {
        if (!surveyed.demand || !mode_.with_demands) {
            return presets_choice(surveyed);
        }
        if (surveyed.demand->counted) {
            presets_choice(surveyed);
        }
        return {surveyed.demand->type, surveyed.demand->reason};
    }

    Choice presets_choice(const SurveyedTensor& surveyed) {
        const TensorInfo& input = surveyed.input;
        if (preset_->copies) {
            return {input.type, "copied"};
        }
        if (surveyed.reason_to_keep && diffusion_) {
            return {&diffusion_->spared_type(input, *preset_), *surveyed.reason_to_keep};
        }
        if (surveyed.reason_to_keep) {
            const bool stock_runtimes_lack_it =
                input.type->kind == TypeKind::ternary_planes && preset_->base->kind != TypeKind::ternary_planes;
            return {stock_runtimes_lack_it ? &type_named("F32") : input.type, *surveyed.reason_to_keep};
        }
        if (mode_.pure || !preset_->base->is_quantized()) {
            return {preset_->base, "base type"};
        }
        return diffusion_ ? diffusion_mix_.next(input) : mix_.next(input, surveyed.role);
    }

    const Preset* preset_;
    ChoiceMode mode_;
    bool has_imatrix_;
    Mix mix_;
    std::optional<DiffusionRules> diffusion_;
    DiffusionMix diffusion_mix_;
};

}  // namespace

std::vector<PlannedTensor> choose_types(const Survey& survey, const Preset& preset, ChoiceMode mode) {
    TypeChooser chooser(survey, preset, mode);
    std::vector<PlannedTensor> tensors;
    tensors.reserve(survey.tensors.size());
    for (const SurveyedTensor& surveyed : survey.tensors) {
        tensors.push_back(chooser.next(surveyed));
    }
    return tensors;
}

bool misses_entry(const SurveyedTensor& surveyed, const TensorType& type) {
    // Calibration usually leaves out the head and the embeddings.
    return type.is_quantized() && type != *surveyed.input.type && surveyed.importance.empty() &&
           surveyed.role != Role::head && surveyed.role != Role::embedding;
}

}  // namespace quantlane
