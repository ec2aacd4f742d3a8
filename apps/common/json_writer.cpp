#include "apps/common/json_writer.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <cmath>
#include <iterator>
#include <utility>

#include "apps/common/program.h"

namespace quantlane {
namespace {

// Removes one character, or one byte that starts none.
utf8proc_int32_t take_character(std::string_view& bytes) {
    constexpr utf8proc_int32_t replacement = 0xfffd;
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), &character);
    bytes.remove_prefix(length > 0 ? static_cast<std::size_t>(length) : 1);
    return length > 0 ? character : replacement;
}

void append_escaped(std::string& text, utf8proc_int32_t character) {
    if (character == '"' || character == '\\') {
        text += {'\\', static_cast<char>(character)};
    } else if (character == '\n') {
        text += "\\n";
    } else if (character >= ' ' && character <= '~') {
        text += static_cast<char>(character);
    } else if (character < 0x10000) {
        fmt::format_to(std::back_inserter(text), "\\u{:04x}", character);
    } else {
        append_escaped(text, 0xd800 + ((character - 0x10000) >> 10));
        append_escaped(text, 0xdc00 + (character & 0x3ff));
    }
}

}  // namespace

JsonWriter& JsonWriter::begin(char opener, char closer, Layout layout) {
    start_item();
    text_ += opener;
    const bool within_line = !open_.empty() && open_.back().layout == Layout::one_line;
    open_.push_back({closer, within_line ? Layout::one_line : layout});
    return *this;
}

JsonWriter& JsonWriter::end() {
    const Container closed = open_.back();
    open_.pop_back();
    if (closed.layout == Layout::indented && !closed.empty) {
        start_line();
    }
    text_ += closed.closer;
    if (open_.empty()) {
        text_ += '\n';
    }
    return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
    string(name);
    text_ += ": ";
    after_key_ = true;
    return *this;
}

void JsonWriter::print() {
    print_text(text_);
    text_.clear();
}

JsonWriter& JsonWriter::literal(std::string_view text) {
    start_item();
    text_ += text;
    return *this;
}

JsonWriter& JsonWriter::real(float number) {
    return literal(std::isfinite(number) ? fmt::to_string(number) : "null");
}

JsonWriter& JsonWriter::real(double number) {
    return literal(std::isfinite(number) ? fmt::to_string(number) : "null");
}

JsonWriter& JsonWriter::string(std::string_view bytes) {
    literal("\"");
    while (!bytes.empty()) {
        append_escaped(text_, take_character(bytes));
    }
    text_ += '"';
    return *this;
}

void JsonWriter::start_item() {
    if (std::exchange(after_key_, false) || open_.empty()) {
        return;
    }
    const bool indented = open_.back().layout == Layout::indented;
    if (!std::exchange(open_.back().empty, false)) {
        text_ += indented ? "," : ", ";
    }
    if (indented) {
        start_line();
    }
}

void JsonWriter::start_line() {
    text_ += '\n';
    text_.append(2 * open_.size(), ' ');
}

}  // namespace quantlane
