// GGUF metadata. Values stay in their stored form, so they pass through byte for byte and large arrays cost one copy.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace quantlane {

static_assert(std::endian::native == std::endian::little, "numbers are copied to and from files as they are");

// In the order of their ids in a file.
enum class ValueType : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, string, array, u64, i64, f64 };

struct MetadataEntry {
    std::string key;
    ValueType type = ValueType::u8;
    std::string bytes;  // A well-formed value as version 3 stores it, after its type tag.

    bool operator==(const MetadataEntry&) const = default;
};

namespace gguf {

// The C++ type for each ValueType, in order.
using ValueTypes = std::tuple<std::uint8_t, std::int8_t, std::uint16_t, std::int16_t, std::uint32_t, std::int32_t,
                              float, bool, std::string_view, std::nullptr_t, std::uint64_t, std::int64_t, double>;

template <class T, std::size_t id = 0>
constexpr ValueType value_type_of() {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
        return ValueType::string;
    } else if constexpr (std::is_same_v<T, std::tuple_element_t<id, ValueTypes>>) {
        return static_cast<ValueType>(id);
    } else {
        return value_type_of<T, id + 1>();
    }
}

// Appends a number or a string in its stored form.
template <class T>
void append(std::string& bytes, const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
        const std::string_view text = value;
        append<std::uint64_t>(bytes, text.size());
        bytes += text;
    } else {
        static_assert(std::is_arithmetic_v<T>);
        bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
}

// Removes a number or a string from the front of well-formed bytes.
template <class T>
T take(std::string_view& bytes) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
        const auto length = take<std::uint64_t>(bytes);
        const std::string_view text = bytes.substr(0, length);
        bytes.remove_prefix(length);
        return T(text);
    } else if constexpr (std::is_same_v<T, bool>) {
        return take<std::uint8_t>(bytes) != 0;
    } else {
        T value;
        std::memcpy(&value, bytes.data(), sizeof value);
        bytes.remove_prefix(sizeof value);
        return value;
    }
}

}  // namespace gguf

// Entries in file order. T is a fixed-width integer, float, double, bool, std::string or std::string_view.
// A getter gives nothing if the key is absent or has another type. Views last until the next change.
class Metadata {
public:
    Metadata() = default;
    // The keys are distinct.
    explicit Metadata(std::vector<MetadataEntry> entries) : entries_(std::move(entries)) {}

    [[nodiscard]] const std::vector<MetadataEntry>& entries() const { return entries_; }
    [[nodiscard]] const MetadataEntry* find(std::string_view key) const;
    [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }

    template <class T>
    [[nodiscard]] std::optional<T> get(std::string_view key) const {
        const MetadataEntry* entry = find(key);
        if (entry == nullptr || entry->type != gguf::value_type_of<T>()) {
            return std::nullopt;
        }
        std::string_view bytes = entry->bytes;
        return gguf::take<T>(bytes);
    }

    template <class T>
    [[nodiscard]] std::optional<std::vector<T>> get_array(std::string_view key) const {
        const MetadataEntry* entry = find(key);
        if (entry == nullptr || entry->type != ValueType::array) {
            return std::nullopt;
        }
        std::string_view bytes = entry->bytes;
        if (static_cast<ValueType>(gguf::take<std::uint32_t>(bytes)) != gguf::value_type_of<T>()) {
            return std::nullopt;
        }
        std::vector<T> values(gguf::take<std::uint64_t>(bytes));
        for (auto&& value : values) {
            value = gguf::take<T>(bytes);
        }
        return values;
    }

    // An integer of any width that is not negative. Of a per-block array, the first element.
    [[nodiscard]] std::optional<std::uint64_t> get_count(std::string_view key) const;

    // Setters replace an existing value in its place, and otherwise add to the end.
    void set(MetadataEntry entry);

    template <class T>
    void set(std::string_view key, const T& value) {
        MetadataEntry entry{std::string(key), gguf::value_type_of<T>(), {}};
        gguf::append(entry.bytes, value);
        set(std::move(entry));
    }

    template <class T>
    void set_array(std::string_view key, const std::vector<T>& values) {
        MetadataEntry entry{std::string(key), ValueType::array, {}};
        gguf::append(entry.bytes, static_cast<std::uint32_t>(gguf::value_type_of<T>()));
        gguf::append<std::uint64_t>(entry.bytes, values.size());
        for (const auto& value : values) {
            gguf::append<T>(entry.bytes, value);
        }
        set(std::move(entry));
    }

    void erase(std::string_view key);

    bool operator==(const Metadata&) const = default;

private:
    std::vector<MetadataEntry> entries_;
};

}  // namespace quantlane
