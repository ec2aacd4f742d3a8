#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/gguf/metadata.h"

namespace quantlane {

struct KeyOverride {
    std::string text;  // As typed.
    MetadataEntry entry;
};

// KEY=KIND:VALUE, as --override-kv takes it.
KeyOverride parse_key_override(std::string_view text);

// Of two values for one key, the later counts.
Metadata as_metadata(std::span<const KeyOverride> overrides);

}  // namespace quantlane
