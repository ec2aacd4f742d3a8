#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/inspect/inspected_model.h"

namespace quantlane {

struct LlamaObjections {
    // Where the file breaks a rule of llama.cpp's loader that a sound GGUF file need not keep. A rule is listed once,
    // with its first offender.
    std::vector<std::string> broken_rules;

    // The first layer that seems to lack a tensor. It is no proof: a few architectures leave out tensors or layers.
    std::optional<std::string> gap_in_layers;
};

// The model's string lists must have been kept.
LlamaObjections llama_objections_to(const InspectedModel& model);

}  // namespace quantlane
