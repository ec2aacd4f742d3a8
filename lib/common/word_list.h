#pragma once

#include <algorithm>
#include <string_view>

namespace quantlane {

// Tables keep lists of names as words with one space between them.
template <class Predicate>
constexpr bool any_word(std::string_view words, Predicate matches) {
    while (!words.empty()) {
        const std::string_view word = words.substr(0, words.find(' '));
        if (matches(word)) {
            return true;
        }
        words.remove_prefix(std::min(word.size() + 1, words.size()));
    }
    return false;
}

constexpr bool has_word(std::string_view words, std::string_view wanted) {
    return any_word(words, [&](std::string_view word) { return word == wanted; });
}

}  // namespace quantlane
