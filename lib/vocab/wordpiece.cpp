// BERT's WordPiece: lower-case words without accents, each cut greedily into its longest tokens.
#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "lib/vocab/text.h"
#include "lib/vocab/tokenizer.h"
#include "lib/vocab/trie.h"

namespace quantlane::vocab {
namespace {

enum class WordPart : std::uint8_t { letter, space, nothing, whole_word };

struct FoldedCharacter {
    char32_t code = 0;
    WordPart part = WordPart::nothing;
};

bool is_ideograph(char32_t code) {
    // The runtime's ranges, which start extension E at 2B920 and not at 2B820.
    constexpr std::array<std::array<char32_t, 2>, 7> ranges{{{0x3400, 0x4DBF},
                                                             {0x4E00, 0x9FFF},
                                                             {0xF900, 0xFAFF},
                                                             {0x20000, 0x2A6DF},
                                                             {0x2A700, 0x2B81F},
                                                             {0x2B920, 0x2CEAF},
                                                             {0x2F800, 0x2FA1F}}};
    return std::any_of(ranges.begin(), ranges.end(),
                       [code](auto range) { return code >= range[0] && code <= range[1]; });
}

WordPart part_of(char32_t code) {
    const std::string_view category = utf8proc_category_string(static_cast<utf8proc_int32_t>(code));
    if (category[0] == 'Z' || (code >= '\t' && code <= '\r') || code == 0x85) {
        return WordPart::space;
    }
    if (code == replacement_character || (category[0] == 'C' && category != "Cn")) {
        return WordPart::nothing;
    }
    const bool alone = category[0] == 'P' || (category[0] == 'S' && code < 0x80) || is_ideograph(code);
    return alone ? WordPart::whole_word : WordPart::letter;
}

FoldedCharacter folded(char32_t code) {
    std::array<utf8proc_int32_t, 4> parts{};  // No canonical decomposition is longer.
    utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts.data(), parts.size(), UTF8PROC_DECOMPOSE,
                            nullptr);
    return {static_cast<char32_t>(utf8proc_tolower(parts[0])), part_of(parts[0])};
}

class WordPiece final : public Tokenizer {
public:
    explicit WordPiece(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {
        for (TokenId id = 0; id < vocabulary.size(); ++id) {
            tokens_.add(vocabulary.string(id), id);
        }
        for (char32_t code = 0; code < ascii_.size(); ++code) {
            ascii_[code] = folded(code);
        }
    }

    void encode(std::string_view text, TokenIds& ids) override {
        while (!text.empty()) {
            const Character character = first_character(text);
            text.remove_prefix(character.length);
            const auto [code, part] = character.code < ascii_.size() ? ascii_[character.code] : folded(character.code);
            if (part == WordPart::space || part == WordPart::whole_word) {
                end_word(ids);
            }
            if (part == WordPart::letter || part == WordPart::whole_word) {
                append_character(word_, code);
            }
            if (part == WordPart::whole_word) {
                end_word(ids);
            }
        }
        end_word(ids);
    }

private:
    void end_word(TokenIds& ids) {
        if (word_.size() == space_mark.size()) {
            return;
        }
        const std::size_t known = ids.size();
        std::string_view rest = word_;
        for (Match match = tokens_.longest(rest); match.length > 0; match = tokens_.longest(rest)) {
            ids.push_back(match.id);
            rest.remove_prefix(match.length);
        }
        const bool unknown = !rest.empty();
        word_.resize(space_mark.size());
        if (unknown) {
            ids.resize(known);
            ids.push_back(vocabulary_.require(Role::unk));
        }
    }

    const Vocabulary& vocabulary_;
    Trie tokens_;
    std::array<FoldedCharacter, 128> ascii_{};
    std::string word_{space_mark};
};

}  // namespace

std::unique_ptr<Tokenizer> make_wordpiece(const Vocabulary& vocabulary) {
    return std::make_unique<WordPiece>(vocabulary);
}

std::string_view wordpiece_unicode_version() {
    return utf8proc_unicode_version();
}

}  // namespace quantlane::vocab
