// SentencePiece BPE: two symbols join if they spell a token, the highest score first.
#include <algorithm>
#include <numeric>

#include "lib/vocab/merger.h"
#include "lib/vocab/text.h"

namespace quantlane::vocab {
namespace {

JoinableBytes bytes_within_tokens(const Vocabulary& vocabulary) {
    JoinableBytes joinable;
    for (TokenId id = 0; id < vocabulary.size(); ++id) {
        const std::string_view text = vocabulary.string(id);
        for (std::size_t at = 1; at < text.size(); ++at) {
            joinable.allow(text[at - 1], text[at]);
        }
    }
    return joinable;
}

class SentencePiece final : public Merger {
public:
    explicit SentencePiece(const Vocabulary& vocabulary)
        : Merger(bytes_within_tokens(vocabulary)), vocabulary_(vocabulary), ranks_(vocabulary.size()) {
        TokenIds by_score(vocabulary.size());
        std::iota(by_score.begin(), by_score.end(), 0);
        std::stable_sort(by_score.begin(), by_score.end(),
                         [&](TokenId a, TokenId b) { return vocabulary.score(a) > vocabulary.score(b); });
        for (std::size_t place = 1; place < by_score.size(); ++place) {
            const TokenId id = by_score[place];
            const TokenId before = by_score[place - 1];
            ranks_[id] = ranks_[before] + (vocabulary.score(id) == vocabulary.score(before) ? 0 : 1);
        }
    }

    void encode(std::string_view text, TokenIds& ids) override {
        std::string marked = replace_all(text, " ", space_mark);
        if (vocabulary_.flags().add_space_prefix) {
            marked.insert(0, space_mark);
        }
        merge(marked, ids);
    }

private:
    // Joins go by text, so a character is only looked up if it stays alone.
    [[nodiscard]] TokenId symbol_of(std::string_view /*character*/) const override { return no_token; }

    [[nodiscard]] Join join(TokenId /*left*/, TokenId /*right*/, std::string_view both) const override {
        const TokenId id = vocabulary_.find(both);
        return id == no_token ? Join{} : Join{ranks_[id], id};
    }

    void emit(TokenId symbol, std::string_view text, TokenIds& ids) const override {
        if (const TokenId id = symbol != no_token ? symbol : vocabulary_.find(text); id != no_token) {
            ids.push_back(id);
            return;
        }
        for (const char byte : text) {
            const TokenId id = vocabulary_.find_byte(byte);
            if (id == no_token) {
                vocabulary_.refuse_byte(byte);
            }
            ids.push_back(id);
        }
    }

    const Vocabulary& vocabulary_;
    std::vector<std::uint32_t> ranks_;  // Equal scores have one rank.
};

}  // namespace

std::unique_ptr<Tokenizer> make_sentencepiece(const Vocabulary& vocabulary) {
    return std::make_unique<SentencePiece>(vocabulary);
}

}  // namespace quantlane::vocab
