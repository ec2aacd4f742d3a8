// What each value of tokenizer.ggml.pre means.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/vocab/seams.h"

namespace quantlane::vocab {

struct SplitPattern {
    std::string expression;  // For PCRE2. It never matches an empty text.

    // The spelling in tokenizer.json, where the runtime's reading of it needs another expression.
    std::string published{};

    [[nodiscard]] std::string_view as_published() const { return published.empty() ? expression : published; }
};

struct PreTokenizer {
    enum Flag : std::uint8_t {
        cleans_spaces = 1,    // Detokenizing drops the space before some punctuation.
        ignores_merges = 2,   // A word that is a token skips merging.
        adds_bos = 4,         // Unless a key says otherwise.
        no_default_bos = 8,   // Only a key can name BOS.
        raw_characters = 16,  // Tokens hold characters, and not spelt bytes.
        names_imports = 32,   // A checkpoint that splits this way gets the first name.
    };

    std::vector<std::string_view> names;
    std::vector<SplitPattern> patterns;  // Each cuts the words that the one before it left.
    unsigned flags = 0;
    unsigned seams = prose_seams;  // Each SeamKind at which the patterns always end a word.

    [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
};

const std::vector<PreTokenizer>& pre_tokenizers();

// Null if the name is unknown.
const PreTokenizer* find_pre_tokenizer(std::string_view name);

// The two patterns that tokenizer.json implies and does not spell out.
inline constexpr std::string_view digit_pattern = R"(\p{N})";
inline constexpr std::string_view byte_level_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

}  // namespace quantlane::vocab
