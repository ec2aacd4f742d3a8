#pragma once

#include <vector>

#include "lib/plan/plan.h"
#include "lib/plan/survey.h"

namespace quantlane {

struct ChoiceMode {
    bool pure = false;
    bool with_demands = false;
};

inline constexpr std::string_view lacks_importance = "the imatrix has no entry";

// Each tensor's type, reason and fallback. Whether the types can be made is lib/plan/checks.h's question.
std::vector<PlannedTensor> choose_types(const Survey& survey, const Preset& preset, ChoiceMode mode);

// Whether the tensor is to be quantized without the entry that calibration would normally give it.
bool misses_entry(const SurveyedTensor& surveyed, const TensorType& type);

}  // namespace quantlane
