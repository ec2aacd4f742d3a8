#include "lib/plan/notices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "lib/common/text.h"
#include "lib/plan/checks.h"
#include "lib/plan/fallbacks.h"
#include "lib/plan/output_metadata.h"
#include "lib/plan/type_choice.h"

namespace quantlane {
namespace {

using Lines = std::vector<std::string>;

void note_model(Lines& lines, const Plan& plan, const Survey& survey) {
    const Architecture& model = survey.architecture;
    const bool preset_chose = std::ranges::any_of(
        survey.tensors, [](const SurveyedTensor& tensor) { return !tensor.reason_to_keep && !tensor.demand; });
    if (survey.diffusion) {
        std::ranges::move(survey.diffusion->notices(plan), std::back_inserter(lines));
    } else if (preset_chose && !survey.options.pure && plan.preset->base->is_quantized() && !model.known) {
        lines.push_back(fmt::format("{}, so the general rules chose the types",
                                    model.name.empty() ? "the model states no architecture"
                                                       : fmt::format("architecture '{}' is unknown", model.name)));
    }
    if (std::ranges::all_of(plan.tensors, &PlannedTensor::kept)) {
        lines.emplace_back("no tensor is a weight matrix, so all keep their types");
    }
}

void note_importance(Lines& lines, const Plan& plan, const Survey& survey) {
    std::vector<std::string_view> widened;
    std::vector<std::string_view> unweighted;
    for (std::size_t i = 0; i < plan.tensors.size() && survey.entries.imatrix() != nullptr; ++i) {
        const PlannedTensor& tensor = plan.tensors[i];
        if (tensor.fallback && tensor.fallback->cause == lacks_importance) {
            widened.push_back(tensor.output.name);
        } else if (misses_entry(survey.tensors[i], *tensor.output.type)) {
            unweighted.push_back(tensor.output.name);
        }
    }
    if (!widened.empty()) {
        lines.push_back(fmt::format("{} replaces a type that needs importance in {} that the imatrix lacks: {}",
                                    type_without_importance().name, count_of(widened.size(), "tensor"),
                                    fmt::join(widened, ", ")));
    }
    if (!unweighted.empty()) {
        lines.push_back(fmt::format("encoding {} that the imatrix lacks as if there were none: {}",
                                    count_of(unweighted.size(), "tensor"), fmt::join(unweighted, ", ")));
    }
    if (survey.options.imatrix != nullptr && !uses_imatrix(plan)) {
        lines.emplace_back(survey.entries.imatrix() == nullptr
                               ? "the imatrix has no effect: --include-weights or --exclude-weights leaves no entry"
                               : "the imatrix has no effect: no tensor that it covers is being quantized");
    }
}

void note_output(Lines& lines, const Plan& plan, const Survey& survey) {
    const auto decoded = std::ranges::count_if(plan.tensors, [&](const PlannedTensor& tensor) {
        const TensorType& from = *survey.source->tensors()[tensor.source_index].type;
        return from.is_quantized() && from != *tensor.output.type;
    });
    if (decoded > 0) {
        lines.push_back(fmt::format("the output keeps the error that the source has in {}",
                                    count_of(static_cast<std::size_t>(decoded), "quantized tensor")));
    }
    const std::uint32_t alignment = alignment_of(survey.source->metadata());
    if (alignment != alignment_of(plan.metadata) && !survey.overrides.contains(keys::alignment)) {
        lines.push_back(
            fmt::format("the alignment of {} becomes {}, which every reader accepts", alignment, default_alignment));
    }
    if (const TensorType* planes = first_plane_type(plan)) {
        lines.push_back(
            fmt::format("{} needs a runtime with ternary planes; stock llama.cpp cannot load it", planes->name));
    }
}

}  // namespace

std::vector<std::string> notices_for(const Plan& plan, const Survey& survey) {
    Lines lines = survey.notices;
    note_model(lines, plan, survey);
    note_importance(lines, plan, survey);
    note_output(lines, plan, survey);
    if (const std::optional<Error> objection = objection_to(plan, survey)) {
        lines.push_back(fmt::format("a real run would be refused: {}; {}", objection->what(), objection->remedy()));
    }
    std::ranges::transform(lines, lines.begin(), printable);
    return lines;
}

}  // namespace quantlane
