#include "lib/vocab/encoder.h"

#include "formats/error.h"

namespace quantlane::vocab {
namespace {

std::unique_ptr<Tokenizer> make_tokenizer(const Vocabulary& vocabulary, int threads) {
    for (const Finding& finding : vocabulary.findings()) {
        if (finding.severity == Severity::fatal) {
            throw Error(vocabulary.file(), finding.message, "encoding would be a guess, so " + finding.remedy);
        }
    }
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
