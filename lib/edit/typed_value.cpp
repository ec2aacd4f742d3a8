#include "lib/edit/typed_value.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <cmath>
#include <limits>
#include <vector>

#include "formats/error.h"
#include "formats/gguf/values.h"
#include "formats/json.h"
#include "lib/common/text.h"

namespace quantlane {
namespace {

constexpr std::string_view array_suffix = "[]";

std::optional<bool> parse_truth(std::string_view text) {
    const std::string word = upper_case(text);
    return word == "TRUE" || word == "FALSE" ? std::optional(word == "TRUE") : std::nullopt;
}

// Text in the place of a number, or a number in the place of a truth value, is a slip and no reason to change the type.
std::string other_type_for(std::string_view key, ValueType type, std::string_view whole_value) {
    const KeyType apparent = apparent_type(whole_value);
    if (type == ValueType::boolean || apparent.element == ValueType::string || apparent.element == type) {
        return "";
    }
    return fmt::format("; or, if runtimes expect that type, write {}:{}=VALUE", key, apparent.name());
}

// `text` is `whole_value` or one of its elements.
template <class T>
void append_parsed(MetadataEntry& entry, std::string_view text, std::string_view whole_value) {
    const auto refusal = [&](std::string_view expected) {
        return Error(
            entry.key, fmt::format("{} cannot hold \"{}\"", gguf::name_of(gguf::value_type_of<T>()), text),
            fmt::format("give {}{}", expected, other_type_for(entry.key, gguf::value_type_of<T>(), whole_value)));
    };
    if constexpr (std::is_same_v<T, std::string_view>) {
        require_utf8(entry.key, text);
        gguf::append(entry.bytes, text);
    } else if constexpr (std::is_same_v<T, bool>) {
        const std::optional<bool> truth = parse_truth(trimmed(text));
        if (!truth) {
            throw refusal("true or false");
        }
        gguf::append(entry.bytes, *truth);
    } else {
        const std::optional<T> number = parse_number<T>(trimmed(text));
        if (!number || !std::isfinite(*number)) {
            throw refusal(fmt::format("a {}number from {} to {}", std::is_integral_v<T> ? "whole " : "",
                                      +std::numeric_limits<T>::lowest(), +std::numeric_limits<T>::max()));
        }
        gguf::append(entry.bytes, *number);
    }
}

void append_value(MetadataEntry& entry, ValueType type, std::string_view text, std::string_view whole_value) {
    // Zeros are a well-formed value of every type, and reading one names the C++ type.
    const std::string zeros(sizeof(gguf::ArrayHead), '\0');
    std::string_view sample = zeros;
    gguf::take_value(type, sample, [&]<class T>(const T&) {
        if constexpr (std::is_same_v<T, gguf::ArrayHead>) {
            throw Error(entry.key, "is an array of arrays, which cannot be typed in", "remove it, or state a new type");
        } else {
            append_parsed<T>(entry, text, whole_value);
        }
    });
}

std::optional<std::vector<std::string>> strings_of(std::string_view list) try {
    std::vector<std::string> strings;
    for (const Json& element : Json::parse(fmt::format(R"({{"list": {}}})", list), {})["list"]) {
        strings.emplace_back(element.text());
    }
    return strings;
} catch (const Error&) {
    return std::nullopt;
}

// Numbers are not read as JSON, which would round large integers.
std::vector<std::string> numbers_of(std::string_view list) {
    const std::string_view inner = trimmed(list.substr(1, list.size() - 2));
    const std::vector<std::string_view> numbers = inner.empty() ? std::vector<std::string_view>() : split(inner, ',');
    return {numbers.begin(), numbers.end()};
}

bool is_list(std::string_view text) {
    return text.starts_with('[') && text.ends_with(']');
}

std::vector<std::string> elements_of(std::string_view key, KeyType type, std::string_view list) {
    if (is_list(list)) {
        if (auto elements = type.element == ValueType::string ? strings_of(list) : numbers_of(list)) {
            return std::move(*elements);
        }
    }
    throw Error(key, fmt::format("is of type {}, but the value is not a list of that kind", type.name()),
                R"(write it as JSON, such as [1, 2] or ["a", "b"])");
}

template <class Number>
bool all_fit(const std::vector<std::string>& words) {
    return std::ranges::all_of(words, [](const std::string& word) { return parse_number<Number>(word).has_value(); });
}

// Of the types that hold all the words, the one that keys most often have.
ValueType type_holding(const std::vector<std::string>& words) {
    const bool are_truths = std::ranges::all_of(words, [](const auto& word) { return parse_truth(word).has_value(); });
    for (const auto& [holds, type] : {std::pair{words.empty(), ValueType::string},
                                      {are_truths, ValueType::boolean},
                                      {all_fit<std::uint32_t>(words), ValueType::u32},
                                      {all_fit<std::int32_t>(words), ValueType::i32},
                                      {all_fit<std::uint64_t>(words), ValueType::u64},
                                      {all_fit<std::int64_t>(words), ValueType::i64},
                                      {all_fit<float>(words), ValueType::f32},
                                      {all_fit<double>(words), ValueType::f64}}) {
        if (holds) {
            return type;
        }
    }
    return ValueType::string;
}

}  // namespace

KeyType KeyType::of(const MetadataEntry& entry) {
    const auto head = gguf::array_head(&entry);
    return {head ? head->element_type : entry.type, head.has_value()};
}

std::optional<KeyType> KeyType::named(std::string_view name) {
    const bool is_array = name.ends_with(array_suffix);
    const std::string wanted = upper_case(name.substr(0, name.size() - (is_array ? array_suffix.size() : 0)));
    for (std::size_t id = 0; id < gguf::value_type_names.size(); ++id) {
        const auto type = static_cast<ValueType>(id);
        if (type != ValueType::array && upper_case(gguf::name_of(type)) == wanted) {
            return KeyType{type, is_array};
        }
    }
    return std::nullopt;
}

std::string KeyType::name() const {
    return fmt::format("{}{}", gguf::name_of(element), is_array ? array_suffix : "");
}

MetadataEntry parse_entry(std::string_view key, KeyType type, std::string_view text) {
    MetadataEntry entry{std::string(key), type.is_array ? ValueType::array : type.element, {}};
    if (!type.is_array) {
        append_value(entry, type.element, text, text);
        return entry;
    }
    const std::vector<std::string> elements = elements_of(key, type, trimmed(text));
    gguf::append(entry.bytes, static_cast<std::uint32_t>(type.element));
    gguf::append<std::uint64_t>(entry.bytes, elements.size());
    for (const std::string& element : elements) {
        append_value(entry, type.element, element, text);
    }
    return entry;
}

KeyType apparent_type(std::string_view text) {
    text = trimmed(text);
    return {type_holding(is_list(text) ? numbers_of(text) : std::vector{std::string(text)}), is_list(text)};
}

void require_utf8(std::string_view subject, std::string_view text) {
    const auto* const bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    for (std::size_t at = 0; at < text.size();) {
        utf8proc_int32_t character = 0;
        const auto length = utf8proc_iterate(bytes + at, static_cast<utf8proc_ssize_t>(text.size() - at), &character);
        if (length < 1) {
            throw Error(subject, fmt::format("the text is not UTF-8 at byte {}", at), "convert it to UTF-8");
        }
        at += static_cast<std::size_t>(length);
    }
}

}  // namespace quantlane
