#include "lib/plan/checks.h"

#include <fmt/format.h>

#include <map>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "formats/gguf/keys.h"
#include "formats/gguf/type_ids.h"
#include "lib/common/text.h"
#include "lib/common/word_list.h"
#include "lib/plan/fallbacks.h"
#include "lib/plan/type_choice.h"
#include "quantizers/codec.h"

namespace quantlane {
namespace {

Error refused_conversion(const TensorInfo& input, const TensorType& to, const Survey& survey, std::string_view remedy) {
    return {survey.source->path().string(),
            fmt::format("tensor {} is {} as {} and cannot become {}", input.name,
                        input.type->is_quantized() ? "already quantized" : "stored", input.type->name, to.name),
            fmt::format("start from the model's F16, BF16 or F32 file, or {}", remedy)};
}

void check_conversion(const TensorInfo& input, const PlannedTensor& tensor, const Survey& survey) {
    const TensorType& wanted = tensor.fallback ? *tensor.fallback->wanted : *tensor.output.type;
    if (!can_encode(wanted)) {
        throw Error(tensor.reason,
                    fmt::format("tensor {} cannot become {}, which has no encoder", input.name, wanted.name),
                    "choose another type for it with --tensor-type");
    }
    if (!input.type->is_quantized() && !has_word("F32 F16 BF16", input.type->name)) {
        throw refused_conversion(input, *tensor.output.type, survey, "from its checkpoint");
    }
}

std::string_view remedy_for_missing_imatrix(const Survey& survey) {
    if (survey.options.imatrix != nullptr) {
        return "change --include-weights or --exclude-weights, which leave no entry of the imatrix";
    }
    // Neither our calibration nor llama-imatrix can run a diffusion model.
    return survey.diffusion ? "choose a preset that needs none, such as Q2_K, Q3_K_M or Q4_K_M"
                            : "pass --calibrate TEXT or --imatrix FILE, or choose a preset that needs none, such as "
                              "Q2_K, IQ3_M or Q4_K_M";
}

Error refused_without_imatrix(const SurveyedTensor& surveyed, const TensorType& type, const Preset& preset,
                              const Survey& survey) {
    const std::string chooser = surveyed.demand ? surveyed.demand->reason : fmt::format("preset {}", preset.name);
    return {survey.source->path().string(),
            fmt::format("{} needs an imatrix: {} gives a poor model without one, as in tensor {}", chooser, type.name,
                        surveyed.input.name),
            remedy_for_missing_imatrix(survey)};
}

void check_no_fallback(const Plan& plan, const Source& source) {
    std::vector<std::string> names;
    std::string first;
    for (const PlannedTensor& tensor : plan.tensors) {
        if (tensor.fallback) {
            names.push_back(tensor.output.name);
        }
        if (tensor.fallback && first.empty()) {
            first = fmt::format("the first would be {} in place of {}, because {}", tensor.output.type->name,
                                tensor.fallback->wanted->name, tensor.fallback->cause);
        }
    }
    if (!names.empty()) {
        throw Error(source.path().string(),
                    fmt::format("--strict refuses the fallback for {} under {}: {}; {}",
                                count_of(names.size(), "tensor"), plan.preset->name, first_few(names), first),
                    "give these tensors types that suit them with --tensor-type, or leave out --strict; without it, "
                    "--dry-run lists every fallback");
    }
}

// A reader must be able to tell what each contested type id means in the output.
void check_type_ids(const Plan& plan, const Source& source) {
    const bool declares_tqp = plan.metadata.contains(keys::tqp_version);
    const std::uint32_t alignment = alignment_of(plan.metadata);
    std::map<std::uint32_t, std::vector<const TensorType*>> readings;
    for (const PlannedTensor& planned : plan.tensors) {
        const TensorInfo& tensor = planned.output;
        const TensorType& type = *tensor.type;
        if (!is_contested(type.id) || type.kind == TypeKind::ternary_planes) {
            continue;
        }
        if (declares_tqp) {
            throw Error(source.path().string(),
                        fmt::format("tensor {}: {} cannot share a file with TQ{{K}}P types, which also use its id, {}",
                                    tensor.name, type.name, type.id),
                        "choose another preset, or another type for one of the two");
        }
        std::erase_if(readings.try_emplace(type.id, types_with_id(type.id)).first->second, [&](const auto* reading) {
            return !fills(*reading, tensor, align_up(tensor.bytes(), alignment), alignment);
        });
    }
    for (const auto& [id, types] : readings) {
        if (types.size() > 1) {
            throw Error(source.path().string(),
                        fmt::format("the tensors of type id {} are too small for a reader to tell {} from {}", id,
                                    types[0]->name, types[1]->name),
                        "choose another preset");
        }
    }
}

}  // namespace

bool is_requantized(const TensorType& from, const TensorType& to) {
    return from.is_quantized() && to.is_quantized() && from != to;
}

std::optional<Error> objection_to(const Plan& plan, const Survey& survey) {
    for (std::size_t i = 0; i < plan.tensors.size(); ++i) {
        const SurveyedTensor& surveyed = survey.tensors[i];
        const TensorType& type = *plan.tensors[i].output.type;
        if (is_requantized(*surveyed.input.type, type) && !survey.options.allow_requantize) {
            return refused_conversion(surveyed.input, type, survey,
                                      "pass --allow-requantize and accept the errors of both types");
        }
        if (misses_entry(surveyed, type) && needs_importance(type, *plan.preset)) {
            return refused_without_imatrix(surveyed, type, *plan.preset, survey);
        }
    }
    return std::nullopt;
}

void check_plan(const Plan& plan, const Survey& survey) {
    for (std::size_t i = 0; i < plan.tensors.size(); ++i) {
        if (const TensorInfo& input = survey.tensors[i].input; *plan.tensors[i].output.type != *input.type) {
            check_conversion(input, plan.tensors[i], survey);
        }
    }
    if (const std::optional<Error> objection = objection_to(plan, survey); objection && !survey.options.preview) {
        throw Error(*objection);
    }
    if (survey.options.strict) {
        check_no_fallback(plan, *survey.source);
    }
    check_type_ids(plan, *survey.source);
}

}  // namespace quantlane
