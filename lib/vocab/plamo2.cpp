// PLaMo 2's Unigram: whole-number scores, a search from the end, and bytes for characters that have no token.
#include <algorithm>
#include <array>
#include <cmath>

#include "lib/vocab/text.h"
#include "lib/vocab/tokenizer.h"
#include "lib/vocab/trie.h"

namespace quantlane::vocab {
namespace {

class Plamo2 final : public Tokenizer {
public:
    explicit Plamo2(const Vocabulary& vocabulary) : vocabulary_(vocabulary), scores_(vocabulary.size()) {
        byte_tokens_.fill(no_token);
        for (TokenId id = 0; id < vocabulary.size(); ++id) {
            if (vocabulary.stored_type(id) != TokenType::byte) {
                tokens_.add(vocabulary.string(id), id);
                scores_[id] = std::llround(std::clamp(vocabulary.score(id) * 1e4, -2e9, 2e9));
            } else if (const std::optional<char> byte = byte_of_token(vocabulary.string(id))) {
                byte_tokens_[static_cast<std::uint8_t>(*byte)] = id;
            }
        }
    }

    void encode(std::string_view given, TokenIds& ids) override {
        const std::string whole = repaired(given);
        const std::string_view text =
            std::string_view(whole).substr(whole.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
        const std::vector<Ending> endings = best_endings(text);
        for (std::size_t at = 0; at < text.size(); at += endings[at].first.length) {
            const Match step = endings[at].first;
            if (step.id != no_token) {
                ids.push_back(step.id);
                continue;
            }
            for (const char byte : text.substr(at, step.length)) {
                ids.push_back(byte_tokens_[static_cast<std::uint8_t>(byte)]);
                if (ids.back() == no_token) {
                    vocabulary_.refuse_byte(byte);
                }
            }
        }
    }

private:
    struct Ending {
        std::int64_t score = 0;
        Match first;  // Without an id, a character in bytes.
    };

    // By where they start.
    [[nodiscard]] std::vector<Ending> best_endings(std::string_view text) const {
        constexpr std::int64_t score_of_bytes = -10'000'000;
        std::vector<Ending> endings(text.size() + 1);
        for (std::size_t at = text.size(); at-- > 0;) {
            if (is_continuation(text[at])) {
                continue;
            }
            const std::string_view rest = text.substr(at);
            const auto character = static_cast<std::uint32_t>(announced_length(rest));
            Ending best{endings[at + character].score + score_of_bytes, {no_token, character}};
            tokens_.walk(rest, [&](Match match) {
                const std::int64_t score = endings[at + match.length].score + scores_[match.id];
                if (score >= best.score && (match.length == rest.size() || !is_continuation(rest[match.length]))) {
                    best = {score, match};
                }
            });
            endings[at] = best;
        }
        return endings;
    }

    const Vocabulary& vocabulary_;
    Trie tokens_;
    std::vector<std::int64_t> scores_;
    std::array<TokenId, 256> byte_tokens_{};
};

}  // namespace

std::unique_ptr<Tokenizer> make_plamo2(const Vocabulary& vocabulary) {
    return std::make_unique<Plamo2>(vocabulary);
}

}  // namespace quantlane::vocab
