#include "lib/vocab/merge_table.h"

namespace quantlane::vocab {

MergeTable::MergeTable(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {
    read_merges();
    for (char32_t code = 0; code < spelling_end; ++code) {
        std::string character;
        append_character(character, code);
        common_symbols_[code] = find_symbol(character);
    }
}

void MergeTable::read_merges() {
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
        joinable_.allow(left.back(), right.front());
    }
}

TokenId MergeTable::find_symbol(std::string_view text) const {
    if (const TokenId id = vocabulary_.find(text); id != no_token) {
        return id;
    }
    const TokenId other = other_symbols_.find(text);
    return other == no_token ? no_token : vocabulary_.size() + other;
}

TokenId MergeTable::make_symbol(std::string_view text) {
    const TokenId symbol = find_symbol(text);
    return symbol != no_token ? symbol : vocabulary_.size() + other_symbols_.add(other_strings_.emplace_back(text));
}

}  // namespace quantlane::vocab
