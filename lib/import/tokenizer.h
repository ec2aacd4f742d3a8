#pragma once

#include <cstdint>

#include "formats/gguf/metadata.h"
#include "formats/json.h"
#include "lib/import/folder.h"

namespace quantlane::checkpoint {

// Adds every tokenizer.* key. `config` is config.json, and `size` the number of the embedding's rows.
void add_tokenizer(Folder& folder, const Json& config, std::uint32_t size, Metadata& metadata);

}  // namespace quantlane::checkpoint
