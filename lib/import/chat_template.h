#pragma once

#include "formats/gguf/metadata.h"
#include "formats/json.h"
#include "lib/import/folder.h"

namespace quantlane::checkpoint {

// Adds the tokenizer.chat_template* keys. `settings` is tokenizer_config.json.
void add_chat_templates(Folder& folder, const Json& settings, Metadata& metadata);

}  // namespace quantlane::checkpoint
