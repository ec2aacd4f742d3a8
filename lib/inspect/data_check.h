#pragma once

#include <functional>

#include "lib/inspect/check.h"

namespace quantlane {

// Reads every decodable tensor, and adds what it finds to `report`. One of the threads runs `meanwhile` first.
void check_data(const InspectedModel& model, int threads, const std::function<void()>& meanwhile, CheckReport& report);

}  // namespace quantlane
