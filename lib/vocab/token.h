#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace quantlane::vocab {

using TokenId = std::uint32_t;
using TokenIds = std::vector<TokenId>;

inline constexpr TokenId no_token = std::numeric_limits<TokenId>::max();

inline constexpr std::uint32_t largest_vocabulary = 1U << 22U;  // In tokens, and in merges.

// GGUF and SentencePiece use the same numbers.
enum class TokenType : std::uint8_t { undefined, normal, unknown, control, user_defined, unused, byte };

}  // namespace quantlane::vocab
