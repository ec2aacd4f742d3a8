// A tokenizer's tokens in GGUF's terms, and the readers of the forms that checkpoints keep them in.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/json.h"
#include "lib/import/folder.h"
#include "lib/vocab/token.h"

namespace quantlane::checkpoint {

using vocab::TokenType;

inline constexpr float added_token_score = -1000;
inline constexpr float padding_score = -10000;

struct Token {
    std::string text;  // Empty if no token has this id.
    TokenType type = TokenType::normal;
    float score = 0;
};

// Kept as GGUF stores it. There may be half a million, and a string for each would take longer than parsing them.
class MergeList {
public:
    void add(std::string_view left, std::string_view right);
    MetadataEntry into_entry(std::string key) &&;

private:
    static constexpr std::size_t header_bytes = sizeof(std::uint32_t) + sizeof(std::uint64_t);

    std::string bytes_ = std::string(header_bytes, '\0');
    std::uint64_t count_ = 0;
};

struct Vocabulary {
    std::vector<Token> tokens;  // By id, one for each row of the embedding.

    // The name of the runtime's text splitter. Byte-level BPE has one and merges; SentencePiece has scores instead.
    std::optional<std::string_view> splitter{};
    MergeList merges{};
    bool space_prefix = true;  // SentencePiece puts a space before the text.
};

// From tokenizer.model.
Vocabulary read_sentencepiece(Folder& folder, std::uint32_t size);

// From tokenizer.json, without its added tokens.
Vocabulary read_bpe(const Folder& folder, const Json& tokenizer, std::uint32_t size);

// From vocab.json and merges.txt, which do not say how text is split.
Vocabulary read_bpe_files(Folder& folder, std::uint32_t size, std::string_view splitter);

}  // namespace quantlane::checkpoint
