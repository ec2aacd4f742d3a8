#include "apps/gguf_inspect/value_text.h"

#include <fmt/format.h>

#include "formats/error.h"
#include "formats/gguf/values.h"

namespace quantlane {
namespace {

constexpr std::size_t brief_bytes = 60;

template <class Value, class Wanted>
constexpr bool is_a = std::is_same_v<Value, Wanted>;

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
    std::size_t end = brief_bytes;
    while (end > brief_bytes - 3 && (text[end] & 0xc0) == 0x80) {  // Within a UTF-8 character.
        --end;
    }
    return fmt::format("{}... ({} bytes)", text.substr(0, end), text.size());
}

std::string brief_value(const MetadataEntry& entry) {
    std::string_view bytes = entry.bytes;
    std::string text;
    append_brief(entry.type, bytes, text);
    return text;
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
