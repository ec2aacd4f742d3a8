// Each turns config.json into keys and a table of layers. The rows of architecture.cpp say which classes use which.
#pragma once

#include "lib/import/architecture.h"

namespace quantlane::checkpoint {

Blueprint describe_gpt2(const Config& config);
Blueprint describe_llama(const Config& config);
Blueprint describe_qwen2(const Config& config);
Blueprint describe_qwen3(const Config& config);
Blueprint describe_qwen3moe(const Config& config);
Blueprint describe_gemma3(const Config& config);
Blueprint describe_phi3(const Config& config);

}  // namespace quantlane::checkpoint
