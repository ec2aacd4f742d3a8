// Ids to bytes. Every id is within the vocabulary.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lib/vocab/vocabulary.h"

namespace quantlane::vocab {

// The bytes that a token stands for. They need not be whole UTF-8.
std::string piece_of(const Vocabulary& vocabulary, TokenId id);

// The pieces joined, without those of control tokens unless `with_control`.
std::string decode(const Vocabulary& vocabulary, std::span<const TokenId> ids, bool with_control);

// As llama.cpp's detokenizer has it: without the space prefix and, for some vocabularies, the space before punctuation.
std::string decode_cleaned(const Vocabulary& vocabulary, std::span<const TokenId> ids, bool with_control);

// Passes bytes on as they come, except for an unfinished character at their end.
class Utf8Stream {
public:
    std::string push(std::string_view bytes);
    std::string flush() { return std::exchange(held_, {}); }
    [[nodiscard]] const std::string& held() const { return held_; }

private:
    std::string held_;
};

}  // namespace quantlane::vocab
