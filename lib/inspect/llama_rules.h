#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/inspect/inspected_model.h"

namespace quantlane {

// Where the file breaks a rule of llama.cpp's loader that a sound GGUF file need not keep. A rule is listed once, with
// its first offender. The model's string lists must have been kept.
std::vector<std::string> broken_llama_rules(const InspectedModel& model);

// The first layer that seems to lack a tensor. It is no proof: a few architectures leave out tensors or whole layers.
std::optional<std::string> gap_in_layers(const InspectedModel& model);

}  // namespace quantlane
