// BPE by a list of merges, on spelt bytes or on raw characters.
#include <algorithm>
#include <array>
#include <deque>

#include "lib/vocab/merger.h"
#include "lib/vocab/pair_map.h"
#include "lib/vocab/seams.h"
#include "lib/vocab/text.h"
#include "lib/vocab/word_splitter.h"

namespace quantlane::vocab {
namespace {

class Bpe final : public Merger {
public:
    explicit Bpe(const Vocabulary& vocabulary)
        : vocabulary_(vocabulary),
          pre_(*vocabulary.pre_tokenizer()),
          raw_(pre_.has(PreTokenizer::raw_characters)),
          seams_(pre_.seams),
          splitter_(pre_.patterns) {
        read_merges();
        for (char32_t code = 0; code < spelling_end; ++code) {
            std::string character;
            append_character(character, code);
            common_symbols_[code] = find_symbol(character);
        }
    }

    void encode(std::string_view text, TokenIds& ids) override {
        const WordSplitter::Visit visit = [this, &ids](std::string_view word) { encode_word(word, ids); };
        stretches_.expect(text.size());
        std::size_t done = 0;
        const auto encode_until = [&](std::size_t end) {
            stretches_.append(text.substr(done), end - done, ids,
                              [&](std::string_view stretch) { splitter_.split(stretch, visit); });
            done = end;
        };
        for (std::size_t begin = 0; begin < text.size(); begin += SeamFinder::block) {
            const std::span<const std::uint32_t> seams = seams_.find(text, begin);
            for (std::size_t i = 1; i < seams.size(); ++i) {
                stretches_.prefetch(text.substr(seams[i - 1]), seams[i] - seams[i - 1]);
            }
            std::ranges::for_each(seams, encode_until);
        }
        encode_until(text.size());
    }

private:
    void read_merges() {
        const std::vector<std::string_view> merges = vocabulary_.merges();
        joins_ = PairMap<Join>(merges.size());
        std::string both;
        TokenId last_made = 0;
        for (std::uint32_t rank = 0; rank < merges.size(); ++rank) {
            const auto [left, right] = halves_of_merge(merges[rank]);
            if (right.empty()) {
                continue;
            }
            both.assign(left).append(right);
            // Tokens are mostly numbered in the order of their merges, which spares a look-up.
            const bool is_next = last_made + 1 < vocabulary_.size() && vocabulary_.string(last_made + 1) == both;
            last_made = is_next ? last_made + 1 : make_symbol(both);
            if (Join& known = joins_.at(make_symbol(left), make_symbol(right)); known.rank == no_rank) {
                known = {rank, last_made};
            }
            allow_join(left.back(), right.front());
        }
    }

    // A symbol is a token's id, or a later number for a string that only merges name.
    [[nodiscard]] TokenId find_symbol(std::string_view text) const {
        if (const TokenId id = vocabulary_.find(text); id != no_token) {
            return id;
        }
        const TokenId other = other_symbols_.find(text);
        return other == no_token ? no_token : vocabulary_.size() + other;
    }

    TokenId make_symbol(std::string_view text) {
        const TokenId symbol = find_symbol(text);
        return symbol != no_token ? symbol : vocabulary_.size() + other_symbols_.add(other_strings_.emplace_back(text));
    }

    void encode_word(std::string_view word, TokenIds& ids) {
        if (raw_) {
            spelling_ = replace_all(word, " ", space_mark);
        } else {
            spelling_.clear();
            append_spelling(spelling_, word);
        }
        if (pre_.has(PreTokenizer::ignores_merges) || (word.front() == '\n' && pre_.names.front() == "gemma4")) {
            if (const TokenId id = vocabulary_.find(spelling_); id != no_token) {
                ids.push_back(id);
                return;
            }
        }
        // The words of a short stretch are remembered with it.
        merge(spelling_, ids, pre_.seams == 0 || word.size() > WordCache::longest_word);
    }

    [[nodiscard]] TokenId symbol_of(std::string_view character) const override {
        const char32_t code = first_character(character).code;
        return code < spelling_end ? common_symbols_[code] : find_symbol(character);
    }

    [[nodiscard]] Join join(TokenId left, TokenId right, std::string_view /*both*/) const override {
        return joins_.find(left, right);
    }

    void emit(TokenId symbol, std::string_view text, TokenIds& ids) const override {
        if (symbol < vocabulary_.size()) {
            ids.push_back(symbol);
            return;
        }
        for (const char& byte : text) {
            const TokenId id = raw_ ? vocabulary_.find(byte_token(byte)) : vocabulary_.find({&byte, 1});
            if (id != no_token) {  // The runtime drops the rest, and so do the models' own tokenizers.
                ids.push_back(id);
            }
        }
    }

    const Vocabulary& vocabulary_;
    const PreTokenizer& pre_;
    bool raw_;
    SeamFinder seams_;
    WordSplitter splitter_;
    WordCache stretches_;
    PairMap<Join> joins_;
    std::deque<std::string> other_strings_;
    StringIndex other_symbols_;
    std::array<TokenId, spelling_end> common_symbols_{};
    std::string spelling_;
};

}  // namespace

std::unique_ptr<Tokenizer> make_bpe(const Vocabulary& vocabulary) {
    return std::make_unique<Bpe>(vocabulary);
}

}  // namespace quantlane::vocab
