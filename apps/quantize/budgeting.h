// --target-size, --target-bpw and --fit: from a budget to a recipe.
#pragma once

#include "apps/quantize/importance.h"
#include "lib/budget/budget.h"

namespace quantlane {

// Before calibration: refuses what choose_within_budget() would refuse after it.
void try_budget(const Budget& budget, const Options& options, const Source& source, PlanOptions plan,
                const Importance& importance);

BudgetChoice choose_within_budget(const Budget& budget, const Options& options, const Source& source,
                                  const PlanOptions& plan, const Importance& importance);

}  // namespace quantlane
