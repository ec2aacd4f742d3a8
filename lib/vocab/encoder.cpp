#include "lib/vocab/encoder.h"

#include <fmt/format.h>

#include "formats/error.h"

namespace quantlane::vocab {
namespace {

// Matching may read a token's length at each byte of the text, and a trie has a node for each byte of the tokens.
void require_short_tokens(const Vocabulary& vocabulary) {
    constexpr std::size_t longest_token = 4096;
    constexpr std::size_t most_token_bytes = 16 << 20;
    std::size_t bytes = 0;
    for (TokenId id = 0; id < vocabulary.size(); ++id) {
        const std::size_t length = vocabulary.string(id).size();
        bytes += length;
        if (length > longest_token || bytes > most_token_bytes) {
            throw Error(
                vocabulary.file(),
                fmt::format("token {} passes the limit for encoding, which is {} bytes a token and {} MiB in all", id,
                            longest_token, most_token_bytes >> 20),
                "check the tokenizer, and convert the model again");
        }
    }
}

std::unique_ptr<Tokenizer> make_tokenizer(const Vocabulary& vocabulary, int threads) {
    for (const Finding& finding : vocabulary.findings()) {
        if (finding.severity == Severity::fatal) {
            throw Error(vocabulary.file(), finding.message, "encoding would be a guess, so " + finding.remedy);
        }
    }
    require_short_tokens(vocabulary);
    switch (vocabulary.kind()) {
        case Kind::bpe:
            return make_bpe(vocabulary, threads);
        case Kind::sentencepiece:
            return make_sentencepiece(vocabulary);
        case Kind::wordpiece:
            return make_wordpiece(vocabulary);
        case Kind::unigram:
            return make_unigram(vocabulary);
        case Kind::rwkv:
            return make_rwkv(vocabulary);
        default:  // An unknown kind is a fatal finding.
            return make_plamo2(vocabulary);
    }
}

}  // namespace

Encoder::Encoder(const Vocabulary& vocabulary, EncodeOptions options)
    : tokenizer_(make_tokenizer(vocabulary, options.threads)), specials_(vocabulary, options.parse_special) {
    if (!options.add_special || vocabulary.kind() == Kind::rwkv || vocabulary.kind() == Kind::plamo2) {
        return;
    }
    const bool is_bert = vocabulary.kind() == Kind::wordpiece;
    if (is_bert || vocabulary.flags().add_bos) {
        first_ = vocabulary.require(Role::bos);
    }
    if (is_bert || vocabulary.flags().add_eos) {
        last_ = vocabulary.require(is_bert ? Role::sep : Role::eos);
    }
}

TokenIds Encoder::encode(std::string_view text) {
    if (text.size() > longest_text) {
        throw Error("the text", "is longer than 512 MiB", "encode it in parts");
    }
    TokenIds ids;
    ids.reserve(text.size() / 2);
    std::size_t done = 0;
    const auto encode_until = [&](std::size_t end, TokenId then) {
        if (end > done) {
            tokenizer_->encode(text.substr(done, end - done), ids);
        }
        if (then != no_token) {
            ids.push_back(then);
        }
    };
    encode_until(0, first_);
    for (const SpecialFinder::Found& special : specials_.find(text)) {
        encode_until(special.begin, special.id);
        done = special.end;
    }
    encode_until(text.size(), last_);
    return ids;
}

}  // namespace quantlane::vocab
