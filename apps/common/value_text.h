// Metadata values for people, for scripts and as JSON.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "apps/common/json_writer.h"
#include "formats/gguf/metadata.h"

namespace quantlane {

// "u32", or "string[50257]".
std::string type_text(const MetadataEntry& entry);

// Cut to part of a line, but not yet made printable.
std::string brief_value(const MetadataEntry& entry);
std::string brief_text(std::string_view text);

// Two unequal values, each cut so that the first difference shows, with what leads up to it.
std::array<std::string, 2> brief_difference(const MetadataEntry& a, const MetadataEntry& b);

// A string's own bytes. Anything else is lines: a number, or an array's elements with their strings made printable.
std::string raw_value(const MetadataEntry& entry);

// The members "type" and "value", and for an array "element_type".
void write_value_fields(JsonWriter& json, const MetadataEntry& entry);

}  // namespace quantlane
