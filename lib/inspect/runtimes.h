// Which programs can load a file, as far as its container, types and architecture tell.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/inspect/inspected_model.h"
#include "lib/inspect/llama_rules.h"

namespace quantlane {

enum class Loads : std::uint8_t { yes, no, perhaps };

struct RuntimeVerdict {
    std::string runtime;
    Loads loads;
    std::vector<std::string> reasons;
};

// llama.cpp, the diffusion runtimes if the file may be theirs, and each fork whose types it holds.
std::vector<RuntimeVerdict> judge_runtimes(const InspectedModel& model, const LlamaObjections& objections);

// If so, breaking llama.cpp's rules is a fault.
bool is_meant_for_llama(const InspectedModel& model);

}  // namespace quantlane
