// The rule by which each kind of vocabulary encodes text that holds no special token.
#pragma once

#include <memory>
#include <string_view>

#include "lib/vocab/vocabulary.h"

namespace quantlane::vocab {

class Tokenizer {
public:
    Tokenizer() = default;
    Tokenizer(const Tokenizer&) = delete;
    Tokenizer& operator=(const Tokenizer&) = delete;
    virtual ~Tokenizer() = default;

    // Appends the ids of a text that is not empty.
    virtual void encode(std::string_view text, TokenIds& ids) = 0;
};

// The vocabulary has no fatal finding, and outlives the result.
std::unique_ptr<Tokenizer> make_bpe(const Vocabulary& vocabulary, int threads);
std::unique_ptr<Tokenizer> make_sentencepiece(const Vocabulary& vocabulary);
std::unique_ptr<Tokenizer> make_wordpiece(const Vocabulary& vocabulary);
std::unique_ptr<Tokenizer> make_unigram(const Vocabulary& vocabulary);
std::unique_ptr<Tokenizer> make_rwkv(const Vocabulary& vocabulary);
std::unique_ptr<Tokenizer> make_plamo2(const Vocabulary& vocabulary);

// The version of Unicode behind WordPiece's case, accents and classes.
std::string_view wordpiece_unicode_version();

}  // namespace quantlane::vocab
