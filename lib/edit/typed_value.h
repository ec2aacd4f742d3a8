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

// What the text seems to be: a truth value, a number, a list of either or of strings, or else a string.
KeyType apparent_type(std::string_view text);

// An Error about `subject` unless the text is UTF-8.
void require_utf8(std::string_view subject, std::string_view text);

}  // namespace quantlane
