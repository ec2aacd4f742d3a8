// Metadata values whose type is known only at run time.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/gguf/metadata.h"

namespace quantlane::gguf {

// By ValueType.
inline constexpr std::array<std::string_view, 13> value_type_names{
    "u8", "i8", "u16", "i16", "u32", "i32", "f32", "bool", "string", "array", "u64", "i64", "f64"};

constexpr std::string_view name_of(ValueType type) {
    return value_type_names[static_cast<std::size_t>(type)];
}

// 0 for strings and arrays, which have no fixed size.
constexpr std::size_t size_of(ValueType type) {
    constexpr std::array<std::uint8_t, value_type_names.size()> sizes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    return sizes[static_cast<std::size_t>(type)];
}

// What precedes an array's elements.
struct ArrayHead {
    ValueType element_type;
    std::uint64_t length;
};

inline ArrayHead take_array_head(std::string_view& bytes) {
    const auto element_type = static_cast<ValueType>(take<std::uint32_t>(bytes));
    return {element_type, take<std::uint64_t>(bytes)};
}

// Nothing if `entry` is null or not an array.
inline std::optional<ArrayHead> array_head(const MetadataEntry* entry) {
    if (entry == nullptr || entry->type != ValueType::array) {
        return std::nullopt;
    }
    std::string_view bytes = entry->bytes;
    return take_array_head(bytes);
}

// Removes a value from the front of well-formed bytes and returns visit(value): a number, a bool or a string_view.
// Of an array it removes and passes only the ArrayHead, and the elements are next in `bytes`.
template <std::size_t id = 0, class Visitor>
auto take_value(ValueType type, std::string_view& bytes, const Visitor& visit) {
    if constexpr (id + 1 < value_type_names.size()) {
        if (static_cast<std::size_t>(type) != id) {
            return take_value<id + 1>(type, bytes, visit);
        }
    }
    if constexpr (static_cast<ValueType>(id) == ValueType::array) {
        return visit(take_array_head(bytes));
    } else {
        return visit(take<std::tuple_element_t<id, ValueTypes>>(bytes));
    }
}

}  // namespace quantlane::gguf
