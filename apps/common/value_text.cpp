#include "apps/common/value_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/error.h"
#include "formats/gguf/values.h"

namespace quantlane {
namespace {

constexpr std::size_t brief_bytes = 60;

template <class Value, class Wanted>
constexpr bool is_a = std::is_same_v<Value, Wanted>;

// Moves `at` back out of the middle of a UTF-8 character.
std::size_t character_start(std::string_view text, std::size_t at) {
    for (int step = 0; step < 3 && at > 0 && at < text.size() && (text[at] & 0xc0) == 0x80; ++step) {
        --at;
    }
    return at;
}

// Stops once `text` is long enough, and then leaves `bytes` in the middle of a value.
void append_brief(ValueType type, std::string_view& bytes, std::string& text) {
    gguf::take_value(type, bytes, [&]<class Value>(const Value& value) {
        if constexpr (is_a<Value, gguf::ArrayHead>) {
            text += '[';
            std::uint64_t shown = 0;
            for (; shown < value.length && text.size() < brief_bytes; ++shown) {
                text += shown == 0 ? "" : ", ";
                append_brief(value.element_type, bytes, text);
            }
            text += shown > 0 && shown < value.length ? ", " : "";
            text += shown < value.length ? "...]" : "]";
        } else if constexpr (is_a<Value, std::string_view>) {
            text += '"' + brief_text(value) + '"';
        } else {
            text += fmt::to_string(value);
        }
    });
}

std::string brief_of(ValueType type, std::string_view bytes) {
    std::string text;
    append_brief(type, bytes, text);
    return text;
}

// Removes a value with all its elements, and returns its bytes.
std::string_view take_whole(ValueType type, std::string_view& bytes) {
    const std::string_view start = bytes;
    gguf::take_value(type, bytes, [&]<class Value>(const Value& value) {
        if constexpr (is_a<Value, gguf::ArrayHead>) {
            for (std::uint64_t i = 0; i < value.length; ++i) {
                take_whole(value.element_type, bytes);
            }
        }
    });
    return start.substr(0, start.size() - bytes.size());
}

std::string text_beside(std::string_view text, std::string_view other) {
    constexpr std::size_t context = 20;
    const auto at = static_cast<std::size_t>(std::ranges::mismatch(text, other).in1 - text.begin());
    const std::size_t start = character_start(text, at - std::min(at, context));
    const std::size_t end = character_start(text, std::min(text.size(), start + brief_bytes));
    return fmt::format("\"{}{}{}\" ({} bytes, differs at byte {})", start > 0 ? "..." : "",
                       text.substr(start, end - start), end < text.size() ? "..." : "", text.size(), at);
}

// A value, as it differs from another of its type.
std::string brief_beside(ValueType type, std::string_view bytes, std::string_view other) {
    std::string brief = brief_of(type, bytes);
    const auto is_cut = [](const std::string& text) { return text.find("...") != std::string::npos; };
    if (!is_cut(brief) && !is_cut(brief_of(type, other))) {
        return brief;
    }
    if (type == ValueType::string) {
        return text_beside(gguf::take<std::string_view>(bytes), gguf::take<std::string_view>(other));
    }
    const auto [element_type, length] = gguf::take_array_head(bytes);
    const gguf::ArrayHead other_head = gguf::take_array_head(other);
    if (element_type != other_head.element_type) {
        return brief;
    }
    std::uint64_t at = 0;
    std::string_view last_shared;
    std::string element;
    for (; at < length; ++at) {
        const std::string_view ours = take_whole(element_type, bytes);
        const std::string_view theirs = at < other_head.length ? take_whole(element_type, other) : "";
        if (ours != theirs) {
            element = theirs.empty() ? brief_of(element_type, ours) : brief_beside(element_type, ours, theirs);
            break;
        }
        last_shared = ours;
    }
    return fmt::format("[{}{}{}{}{}] (differs at element {})", at > 1 ? "..., " : "",
                       at > 0 ? brief_of(element_type, last_shared) : "", at > 0 && at < length ? ", " : "", element,
                       at + 1 < length ? ", ..." : "", at);
}

void write_json_value(ValueType type, std::string_view& bytes, JsonWriter& json) {
    gguf::take_value(type, bytes, [&]<class Value>(const Value& value) {
        if constexpr (is_a<Value, gguf::ArrayHead>) {
            json.begin_array(JsonWriter::Layout::one_line);
            for (std::uint64_t i = 0; i < value.length; ++i) {
                write_json_value(value.element_type, bytes, json);
            }
            json.end();
        } else {
            json.value(value);
        }
    });
}

void append_lines(ValueType type, std::string_view& bytes, std::string& text) {
    gguf::take_value(type, bytes, [&]<class Value>(const Value& value) {
        if constexpr (is_a<Value, gguf::ArrayHead>) {
            for (std::uint64_t i = 0; i < value.length; ++i) {
                append_lines(value.element_type, bytes, text);
            }
        } else if constexpr (is_a<Value, std::string_view>) {
            text += printable(value) + '\n';
        } else {
            text += fmt::to_string(value) + '\n';
        }
    });
}

}  // namespace

std::string type_text(const MetadataEntry& entry) {
    const auto head = gguf::array_head(&entry);
    return head ? fmt::format("{}[{}]", gguf::name_of(head->element_type), head->length)
                : std::string(gguf::name_of(entry.type));
}

std::string brief_text(std::string_view text) {
    if (text.size() <= brief_bytes) {
        return std::string(text);
    }
    return fmt::format("{}... ({} bytes)", text.substr(0, character_start(text, brief_bytes)), text.size());
}

std::string brief_value(const MetadataEntry& entry) {
    return brief_of(entry.type, entry.bytes);
}

std::array<std::string, 2> brief_difference(const MetadataEntry& a, const MetadataEntry& b) {
    if (a.type != b.type) {
        return {brief_value(a), brief_value(b)};
    }
    return {brief_beside(a.type, a.bytes, b.bytes), brief_beside(a.type, b.bytes, a.bytes)};
}

std::string raw_value(const MetadataEntry& entry) {
    std::string_view bytes = entry.bytes;
    if (entry.type == ValueType::string) {
        return gguf::take<std::string>(bytes);
    }
    std::string text;
    append_lines(entry.type, bytes, text);
    return text;
}

void write_value_fields(JsonWriter& json, const MetadataEntry& entry) {
    json.field("type", gguf::name_of(entry.type));
    if (const auto head = gguf::array_head(&entry)) {
        json.field("element_type", gguf::name_of(head->element_type));
    }
    std::string_view bytes = entry.bytes;
    write_json_value(entry.type, bytes, json.key("value"));
}

}  // namespace quantlane
