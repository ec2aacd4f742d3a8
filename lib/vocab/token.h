#pragma once

#include <cstdint>
#include <vector>

#include "formats/string_index.h"

namespace quantlane::vocab {

using TokenId = StringIndex::Number;
using TokenIds = std::vector<TokenId>;

inline constexpr TokenId no_token = StringIndex::absent;

inline constexpr std::uint32_t largest_vocabulary = 1U << 22U;  // In tokens, and in merges.

// GGUF and SentencePiece use the same numbers.
enum class TokenType : std::uint8_t { undefined, normal, unknown, control, user_defined, unused, byte };

}  // namespace quantlane::vocab
