#pragma once

#include "lib/inspect/check.h"

namespace quantlane {

// Reads every decodable tensor, and adds what it finds to `report`.
void check_data(const InspectedModel& model, int threads, CheckReport& report);

}  // namespace quantlane
