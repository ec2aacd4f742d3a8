#pragma once

#include <string>
#include <vector>

#include "lib/inspect/inspected_model.h"

namespace quantlane {

// Where the file breaks a rule of llama.cpp's loader that a sound GGUF file need not keep. A rule is listed once, with
// its first offender.
std::vector<std::string> broken_llama_rules(const InspectedModel& model);

}  // namespace quantlane
