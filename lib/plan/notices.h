#pragma once

#include <string>
#include <vector>

#include "lib/plan/plan.h"

namespace quantlane {

// What the user should hear about a plan, a line each. Safe to print.
std::vector<std::string> notices_for(const Plan& plan, const Survey& survey);

}  // namespace quantlane
