// Characters as the runtime reads and spells them. It takes overlong forms and surrogates, which UTF-8 libraries
// refuse.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace quantlane::vocab {

inline constexpr std::string_view space_mark = "\u2581";
inline constexpr std::string_view byte_order_mark = "\uFEFF";
inline constexpr char32_t replacement_character = 0xFFFD;

inline bool is_continuation(char byte) {
    return (static_cast<std::uint8_t>(byte) & 0xC0) == 0x80;
}

// The length that the first byte announces, whatever follows it, within the text. The text is not empty.
inline std::size_t announced_length(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    if (lead < 0xC0) {
        return 1;
    }
    return std::min<std::size_t>(text.size(), lead < 0xE0 ? 2 : lead / 16 - 11);
}

struct Character {
    char32_t code;
    std::size_t length;
};

// The first character of a text that is not empty. A byte that starts none, or a value past U+10FFFF, gives U+FFFD.
Character first_character(std::string_view text);

void append_character(std::string& text, char32_t code);

// Each character in its shortest form.
std::string repaired(std::string_view text);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// Byte-level BPE spells each byte as one visible character, below this one.
inline constexpr char32_t spelling_end = 0x144;
void append_spelling(std::string& spelling, std::string_view bytes);
std::optional<char> byte_spelt_as(char32_t code);

// Other kinds have tokens such as <0x0A>.
std::string byte_token(std::uint8_t byte);
std::optional<char> byte_of_token(std::string_view token);

}  // namespace quantlane::vocab
