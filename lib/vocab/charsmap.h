#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lib/vocab/vocabulary.h"

namespace quantlane::vocab {

// SentencePiece's table of normalisations: the size of a double-array trie, the trie, then the replacements.
// A damaged table is an Error when the damage is met.
class Charsmap {
public:
    struct Replacement {
        std::size_t length = 0;  // Of what is replaced.
        std::string_view text;
    };

    explicit Charsmap(const Vocabulary& vocabulary);

    // For the longest key that `text` starts with.
    [[nodiscard]] Replacement find(std::string_view text) const;

private:
    [[nodiscard]] std::uint32_t unit(std::size_t index) const;
    [[noreturn]] void refuse() const;
    [[noreturn]] void refuse_long_rule() const;

    const Vocabulary& vocabulary_;
    std::string_view units_;
    std::string_view replacements_;
};

}  // namespace quantlane::vocab
