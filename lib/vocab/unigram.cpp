// T5's Unigram: normalise, then take the cut into tokens whose scores have the highest sum.
#include <algorithm>
#include <limits>

#include "formats/error.h"
#include "lib/vocab/charsmap.h"
#include "lib/vocab/encoder.h"
#include "lib/vocab/text.h"
#include "lib/vocab/tokenizer.h"
#include "lib/vocab/trie.h"

namespace quantlane::vocab {
namespace {

class Unigram final : public Tokenizer {
public:
    explicit Unigram(const Vocabulary& vocabulary)
        : vocabulary_(vocabulary), charsmap_(vocabulary), scores_(vocabulary.size()) {
        float lowest = std::numeric_limits<float>::max();
        for (TokenId id = 0; id < vocabulary.size(); ++id) {
            const TokenType type = vocabulary.stored_type(id);
            if (type == TokenType::normal || type == TokenType::user_defined || type == TokenType::unused) {
                tokens_.add(vocabulary.string(id), id);
            }
            if (type == TokenType::user_defined) {
                user_defined_.add(vocabulary.string(id), id);
            }
            if (type == TokenType::normal) {
                lowest = std::min(lowest, vocabulary.score(id));
            }
            scores_[id] = vocabulary.type(id) == TokenType::user_defined ? 0 : vocabulary.score(id);
        }
        unknown_score_ = lowest - 10;
    }

    void encode(std::string_view text, TokenIds& ids) override {
        const std::vector<Path> paths = best_paths(with_space_marks(normalised(text)));
        const std::size_t known = ids.size();
        for (std::size_t end = paths.size() - 1; end > 0; end -= paths[end].last.length) {
            const TokenId id = paths[end].last.id == no_token ? vocabulary_.require(Role::unk) : paths[end].last.id;
            if (id != vocabulary_.special(Role::unk) || ids.size() == known || ids.back() != id) {
                ids.push_back(id);
            }
        }
        std::reverse(ids.data() + known, ids.data() + ids.size());
    }

private:
    struct Path {
        double score = 0;
        Match last;  // Without an id, an unknown character.
    };

    [[nodiscard]] std::string normalised(std::string_view text) const {
        std::string result;
        result.reserve(text.size());
        while (!text.empty()) {
            std::size_t length = user_defined_.walk(text, [](Match) {});
            if (length > 0) {
                result.append(text, 0, length);
            } else if (const Charsmap::Replacement replacement = charsmap_.find(text); replacement.length > 0) {
                length = replacement.length;
                result += replacement.text;
            } else if (const Character character = first_character(text); character.length == 1) {
                length = 1;
                append_character(result, character.code);
            } else {
                length = character.length;
                result.append(text, 0, length);
            }
            text.remove_prefix(length);
            if (result.size() > longest_text) {
                throw Error("the text", "is longer than 512 MiB once it is normalised", "encode it in parts");
            }
        }
        return result;
    }

    [[nodiscard]] std::string with_space_marks(std::string_view text) const {
        const bool collapse = vocabulary_.flags().remove_extra_whitespaces;
        bool mark_is_due = collapse || vocabulary_.flags().add_space_prefix;
        std::string result;
        for (const char byte : text) {
            if (byte != ' ') {
                if (std::exchange(mark_is_due, false)) {
                    result += space_mark;
                }
                result += byte;
            } else if (collapse) {
                mark_is_due = true;
            } else {
                result += space_mark;
            }
        }
        return result;
    }

    // By where they end.
    [[nodiscard]] std::vector<Path> best_paths(std::string_view text) const {
        std::vector<Path> paths(text.size() + 1);
        for (std::size_t start = 0; start < text.size();) {
            const auto offer = [&](Match step, float score) {
                Path& path = paths[start + step.length];
                if (const double sum = paths[start].score + score; path.last.length == 0 || sum > path.score) {
                    path = {sum, step};
                }
            };
            const auto character = static_cast<std::uint32_t>(announced_length(text.substr(start)));
            bool has_token = false;
            tokens_.walk(text.substr(start), [&](Match match) {
                has_token = has_token || match.length == character;
                offer(match, scores_[match.id]);
            });
            if (!has_token) {
                offer({no_token, character}, unknown_score_);
            }
            start += character;
        }
        return paths;
    }

    const Vocabulary& vocabulary_;
    Charsmap charsmap_;
    Trie tokens_;
    Trie user_defined_;
    std::vector<float> scores_;
    float unknown_score_;
};

}  // namespace

std::unique_ptr<Tokenizer> make_unigram(const Vocabulary& vocabulary) {
    return std::make_unique<Unigram>(vocabulary);
}

}  // namespace quantlane::vocab
