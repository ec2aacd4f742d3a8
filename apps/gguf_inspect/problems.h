// What was wrong with a file that a report has nevertheless read.
#pragma once

#include <initializer_list>

#include "apps/common/json_writer.h"
#include "apps/common/program.h"
#include "lib/inspect/inspected_model.h"

namespace quantlane {

// Prints damage as errors and undecodable types as notes, on standard error. Damage is a fault.
Verdict report_problems(const InspectedModel& model);

// The members "damage" and "not_decoded": the same messages.
void write_problems(JsonWriter& json, std::initializer_list<const InspectedModel*> models);

}  // namespace quantlane
