#pragma once

#include "formats/gguf/metadata.h"
#include "lib/import/architecture.h"
#include "lib/import/folder.h"

namespace quantlane::checkpoint {

// Adds every tokenizer.* key, and general.name if the runtime needs one to read text as the checkpoint does.
void add_tokenizer(Folder& folder, const Config& config, const Blueprint& model, Metadata& metadata);

}  // namespace quantlane::checkpoint
