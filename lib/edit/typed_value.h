// Turns what a user types into a metadata value of a given type.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/gguf/metadata.h"

namespace quantlane {

// A scalar type, or an array of one.
struct KeyType {
    ValueType element = ValueType::string;
    bool is_array = false;

    static KeyType of(const MetadataEntry& entry);

    // From u32, string, f32[] and so on, in any letter case.
    static std::optional<KeyType> named(std::string_view name);

    [[nodiscard]] std::string name() const;
    bool operator==(const KeyType&) const = default;
};

// A string is taken as it is, and an array is a JSON list. Text that the type cannot hold is an Error about `key`.
MetadataEntry parse_entry(std::string_view key, KeyType type, std::string_view text);

// False if the text could as well mean a number, a truth value or a list.
bool is_plain_text(std::string_view text);

// On one line, with long strings and all arrays shortened. It is not yet safe to print.
std::string brief_value(const MetadataEntry& entry);

}  // namespace quantlane
