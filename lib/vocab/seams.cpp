#include "lib/vocab/seams.h"

#include <algorithm>

namespace quantlane::vocab {

SeamFinder::SeamFinder(unsigned kinds) {
    follows_.fill(static_cast<std::uint8_t>(~before_spaced_letter));
    for (std::size_t byte = 0; byte < 0x80; ++byte) {
        const bool is_visible = byte >= '!' && byte <= '~';
        const bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
        const bool is_mark = is_visible && !is_letter && (byte < '0' || byte > '9') && byte != '\'';
        const auto allow = [&](SeamKind kind, bool first, bool second) {
            opens_[byte] |= first ? kind & kinds : 0;
            closes_[byte] |= second ? kind : 0;
        };
        allow(visible_then_space, is_visible, byte == ' ');
        allow(letter_then_space, is_letter, byte == ' ');
        allow(letter_then_mark, is_letter, is_mark || byte == '\n');
        allow(before_line_feed, true, byte == '\n');
        allow(after_line_feed, byte == '\n', true);
        allow(before_spaced_letter, byte == ' ', byte == ' ');
        follows_[byte] |= is_letter ? before_spaced_letter : 0;
    }
}

std::span<const std::uint32_t> SeamFinder::find(std::string_view text, std::size_t begin) {
    const auto byte = [text](std::size_t at) { return static_cast<std::uint8_t>(text[at]); };
    const std::size_t end = std::min(text.size() - 1, begin + block);
    std::size_t count = 0;
    for (std::size_t at = std::max<std::size_t>(begin, 1); at < end; ++at) {
        seams_[count] = static_cast<std::uint32_t>(at);
        count += static_cast<std::size_t>((opens_[byte(at - 1)] & closes_[byte(at)] & follows_[byte(at + 1)]) != 0);
    }
    return {seams_.data(), count};
}

std::vector<std::string_view> SeamFinder::divide(std::string_view text, std::size_t count) {
    std::vector<std::string_view> parts;
    for (; count > 1; --count) {
        if (const std::span<const std::uint32_t> seams = find(text, text.size() / count); !seams.empty()) {
            parts.push_back(text.substr(0, seams.front()));
            text.remove_prefix(seams.front());
        }
    }
    parts.push_back(text);
    return parts;
}

}  // namespace quantlane::vocab
