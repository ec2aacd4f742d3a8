#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "lib/vocab/special_finder.h"
#include "lib/vocab/tokenizer.h"

namespace quantlane::vocab {

// Positions are 32 bits wide, and a byte may grow to six.
inline constexpr std::size_t longest_text = std::size_t{512} << 20;

struct EncodeOptions {
    bool add_special = true;    // Add BOS and EOS, or CLS and SEP, where the vocabulary asks for them.
    bool parse_special = true;  // Read the string of a control token in the text as that token.
    int threads = 1;            // For long texts under BPE. The ids do not depend on it.
};

// Text to ids, as llama.cpp does it. It remembers words, so it serves one caller at a time.
class Encoder {
public:
    // A vocabulary with a fatal finding is an Error. The vocabulary must outlive the encoder.
    explicit Encoder(const Vocabulary& vocabulary, EncodeOptions options = {});

    TokenIds encode(std::string_view text);

private:
    std::unique_ptr<Tokenizer> tokenizer_;
    SpecialFinder specials_;
    TokenId first_ = no_token;
    TokenId last_ = no_token;
};

}  // namespace quantlane::vocab
