#pragma once

#include <string_view>

#include "formats/json.h"

namespace quantlane::checkpoint {

inline constexpr std::string_view gpt2_splitter = "gpt-2";

// The value of tokenizer.ggml.pre under which the runtime splits text as this byte-level tokenizer.json does.
// A guess would give a model that loads and reads its input wrongly, so anything unknown is an Error.
std::string_view splitter_of(const Json& tokenizer);

}  // namespace quantlane::checkpoint
