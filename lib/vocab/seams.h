// A seam lies between two ASCII characters where a split pattern ends a word, whatever stands around them. What lies
// between two seams therefore encodes alike anywhere, and most prose needs no pattern at all.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace quantlane::vocab {

enum SeamKind : std::uint8_t {
    visible_then_space = 1,
    letter_then_space = 2,
    letter_then_mark = 4,  // A line feed, or punctuation other than an apostrophe.
    before_line_feed = 8,
    after_line_feed = 16,
    before_spaced_letter = 32,  // Before the last space of an indent, if a letter follows.
};

inline constexpr unsigned prose_seams = visible_then_space | letter_then_mark | before_spaced_letter;

class SeamFinder {
public:
    static constexpr std::size_t block = 1024;

    // Any of SeamKind.
    explicit SeamFinder(unsigned kinds);

    // The positions of the seams from `begin` to `begin + block`. They last until the next call. The text is not empty.
    std::span<const std::uint32_t> find(std::string_view text, std::size_t begin);

    // At most `count` parts of about one size, which meet at seams. None is empty.
    std::vector<std::string_view> divide(std::string_view text, std::size_t count);

private:
    // By byte, the kinds of seam that may follow it, that may precede it, and that may precede the byte before it.
    std::array<std::uint8_t, 256> opens_{};
    std::array<std::uint8_t, 256> closes_{};
    std::array<std::uint8_t, 256> follows_{};
    std::array<std::uint32_t, block> seams_{};
};

}  // namespace quantlane::vocab
