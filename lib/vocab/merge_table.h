#pragma once

#include <array>
#include <deque>
#include <string>
#include <string_view>

#include "lib/vocab/merger.h"
#include "lib/vocab/pair_map.h"
#include "lib/vocab/text.h"

namespace quantlane::vocab {

// BPE's list of merges, by symbol. A symbol is a token's id, or a later number for a string that only merges name.
class MergeTable {
public:
    explicit MergeTable(const Vocabulary& vocabulary);

    [[nodiscard]] TokenId symbol_of(std::string_view character) const {
        const char32_t code = first_character(character).code;
        return code < spelling_end ? common_symbols_[code] : find_symbol(character);
    }
    [[nodiscard]] Join join(TokenId left, TokenId right) const { return joins_.find(left, right); }
    [[nodiscard]] const JoinableBytes& joinable() const { return joinable_; }

private:
    void read_merges();
    [[nodiscard]] TokenId find_symbol(std::string_view text) const;
    TokenId make_symbol(std::string_view text);

    const Vocabulary& vocabulary_;
    PairMap<Join> joins_;
    JoinableBytes joinable_;
    std::deque<std::string> other_strings_;
    StringIndex other_symbols_;
    std::array<TokenId, spelling_end> common_symbols_{};
};

}  // namespace quantlane::vocab
