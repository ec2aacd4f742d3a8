#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lib/vocab/trie.h"
#include "lib/vocab/vocabulary.h"

namespace quantlane::vocab {

// Finds the tokens that are matched in the text as they are written. A longer one beats a shorter one that overlaps
// it, even if the shorter starts first.
class SpecialFinder {
public:
    struct Found {
        std::uint32_t begin;  // With any white space that the token strips.
        std::uint32_t end;
        TokenId id;
    };

    // User-defined tokens are always looked for.
    SpecialFinder(const Vocabulary& vocabulary, bool with_control);

    // From left to right.
    [[nodiscard]] std::vector<Found> find(std::string_view text) const;

private:
    [[nodiscard]] Found with_stripped_space(Found found, std::string_view text, const std::vector<bool>& taken) const;

    const Vocabulary& vocabulary_;
    Trie tokens_;
};

}  // namespace quantlane::vocab
