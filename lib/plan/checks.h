// The reasons to refuse a plan.
#pragma once

#include <optional>

#include "formats/error.h"
#include "lib/plan/plan.h"
#include "lib/plan/survey.h"

namespace quantlane {

// Whether the tensor goes from one block type to another, and so is rounded twice.
bool is_requantized(const TensorType& from, const TensorType& to);

// Why the plan could be carried out but must not be: it would give a poor model that the user has not asked for.
std::optional<Error> objection_to(const Plan& plan, const Survey& survey);

// Throws an Error unless every tensor can and may get its type, and a reader can tell the types apart.
void check_plan(const Plan& plan, const Survey& survey);

}  // namespace quantlane
