// Small steps in reading what users type, and in wording what they are told.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quantlane {

inline constexpr std::string_view blanks = " \t\r\n\v\f";

// The ASCII letters of the alphabet that starts with `from` become those of the one that starts with `to`.
inline std::string with_alphabet(std::string_view text, char from, char to) {
    std::string changed(text);
    std::ranges::transform(changed, changed.begin(),
                           [=](char c) { return c >= from && c < from + 26 ? static_cast<char>(c - from + to) : c; });
    return changed;
}

inline std::string upper_case(std::string_view text) {
    return with_alphabet(text, 'a', 'A');
}

inline std::string lower_case(std::string_view text) {
    return with_alphabet(text, 'A', 'a');
}

inline std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// The parts are trimmed, and may be empty.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        parts.push_back(trimmed(text.substr(start, end - start)));
        start = end + 1;
    }
    return parts;
}

// Nothing unless the whole text is one decimal number that fits.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

// "1 tensor", "2 tensors".
inline std::string count_of(std::size_t count, std::string_view noun) {
    return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

// "a, b, c, d, e and 7 more".
inline std::string first_few(const std::vector<std::string>& items) {
    constexpr std::size_t shown = 5;
    std::string text;
    for (std::size_t i = 0; i < std::min(items.size(), shown); ++i) {
        text.append(i == 0 ? "" : ", ").append(items[i]);
    }
    return items.size() > shown ? text + " and " + std::to_string(items.size() - shown) + " more" : text;
}

}  // namespace quantlane
