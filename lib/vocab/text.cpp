#include "lib/vocab/text.h"

#include <utf8proc.h>

#include <array>
#include <bit>
#include <charconv>

namespace quantlane::vocab {
namespace {

// Visible bytes stand for themselves, and the others take the characters from U+0100 in turn.
constexpr auto spellings = [] {
    std::array<char32_t, 256> table{};
    char32_t spare = 0x100;
    for (char32_t byte = 0; byte < table.size(); ++byte) {
        const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        table[byte] = visible ? byte : spare++;
    }
    return table;
}();

constexpr auto spelt_bytes = [] {
    std::array<std::optional<char>, spelling_end> table{};
    for (std::size_t byte = 0; byte < spellings.size(); ++byte) {
        table[spellings[byte]] = std::optional(static_cast<char>(byte));
    }
    return table;
}();

}  // namespace

Character first_character(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    const std::size_t length = std::countl_one(lead);
    if (length == 0) {
        return {lead, 1};
    }
    if (length == 1 || length > 4 || length > text.size()) {
        return {replacement_character, 1};
    }
    char32_t code = lead & (0x7FU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        if (!is_continuation(byte)) {
            return {replacement_character, 1};
        }
        code = code << 6 | (static_cast<std::uint8_t>(byte) & 0x3FU);
    }
    return {code > 0x10FFFF ? replacement_character : code, length};
}

void append_character(std::string& text, char32_t code) {
    if (code < 0x80) {
        text += static_cast<char>(code);
        return;
    }
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
    text.append(reinterpret_cast<const char*>(bytes.data()), length);
}

std::string repaired(std::string_view text) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const Character character = first_character(text);
        append_character(result, character.code);
        text.remove_prefix(character.length);
    }
    return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    result.reserve(text.size() + text.size() / 2);
    for (std::size_t found = text.find(from); found != std::string_view::npos; found = text.find(from)) {
        result.append(text, 0, found).append(to);
        text.remove_prefix(found + from.size());
    }
    result += text;
    return result;
}

void append_spelling(std::string& spelling, std::string_view bytes) {
    for (const char byte : bytes) {
        append_character(spelling, spellings[static_cast<std::uint8_t>(byte)]);
    }
}

std::optional<char> byte_spelt_as(char32_t code) {
    return code < spelling_end ? spelt_bytes[code] : std::nullopt;
}

std::string byte_token(std::uint8_t byte) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    return {'<', '0', 'x', digits[byte / 16], digits[byte % 16], '>'};
}

std::optional<char> byte_of_token(std::string_view token) {
    std::uint8_t byte = 0;
    if (token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
        std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5]) {
        return static_cast<char>(byte);
    }
    return std::nullopt;
}

}  // namespace quantlane::vocab
