// What the JSON library is given to read, so that its own memory stays small.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>

#include "formats/error.h"

namespace quantlane {

inline constexpr std::size_t longest_json_string = 16U << 20;
inline constexpr std::string_view correct_the_json = "correct the file, or download it again";

// The library keeps several copies of what it has read since the last string or number.
struct JsonTokenLength {
    const std::string* file;
    std::size_t bytes = 0;

    void grow() {
        if (++bytes > longest_json_string) {
            throw Error(*file,
                        fmt::format("the JSON has a value longer than the limit of {} bytes", longest_json_string),
                        correct_the_json);
        }
    }
};

// Steps over the white space after a line break or tab, which no string may hold. That is half of a tokenizer.json,
// and the library would keep it for its error message, at eight bytes for each line break.
class Unindented {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = const char&;

    Unindented(std::string_view text, std::size_t start, JsonTokenLength* token = nullptr)
        : at_(text.data() + start), end_(text.data() + text.size()), token_(token) {}

    reference operator*() const { return *at_; }
    Unindented& operator++() {
        if (token_ != nullptr) {
            token_->grow();
        }
        if (is_break(*at_++)) {
            at_ = std::find_if(at_, end_, [](char byte) { return byte != ' ' && !is_break(byte); });
        }
        return *this;
    }
    bool operator==(const Unindented& other) const { return at_ == other.at_; }

    // The place in `text`, from 1, of what the library counts as character number `position`.
    static std::size_t byte_number(std::string_view text, std::size_t position) {
        Unindented place(text, 0);
        for (; position > 1 && place.at_ != place.end_; --position) {
            ++place;
        }
        return place.at_ - text.data() + 1;
    }

private:
    static bool is_break(char byte) { return byte == '\n' || byte == '\r' || byte == '\t'; }

    const char* at_;
    const char* end_;
    JsonTokenLength* token_;
};

}  // namespace quantlane
