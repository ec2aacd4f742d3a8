#pragma once

#include <string>

#include "apps/common/json_writer.h"
#include "lib/inspect/inspected_model.h"

namespace quantlane {

// One screen.
std::string summary_text(const InspectedModel& model);

void write_summary_fields(JsonWriter& json, const InspectedModel& model);

}  // namespace quantlane
