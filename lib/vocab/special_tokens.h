// The roles that tokens play, and what the runtime concludes from well-known strings.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/string_index.h"
#include "lib/vocab/token.h"

namespace quantlane::vocab {

enum class Role : std::uint8_t {
    bos,
    eos,
    unk,
    sep,
    pad,
    mask,
    eot,
    eom,
    fim_prefix,
    fim_suffix,
    fim_middle,
    fim_pad,
    fim_repository,
    fim_separator,
};

struct RoleNames {
    std::string_view name;
    std::string_view key;          // After "tokenizer.ggml.".
    std::string_view older_key{};  // It wins if both are there.
};

// In the order of Role.
inline constexpr auto roles = std::to_array<RoleNames>({
    {"bos", "bos_token_id"},
    {"eos", "eos_token_id"},
    {"unk", "unknown_token_id"},
    {"sep", "seperator_token_id"},  // The format's own spelling.
    {"pad", "padding_token_id"},
    {"mask", "mask_token_id"},
    {"eot", "eot_token_id"},
    {"eom", "eom_token_id"},
    {"fim_pre", "fim_pre_token_id", "prefix_token_id"},
    {"fim_suf", "fim_suf_token_id", "suffix_token_id"},
    {"fim_mid", "fim_mid_token_id", "middle_token_id"},
    {"fim_pad", "fim_pad_token_id"},
    {"fim_rep", "fim_rep_token_id"},
    {"fim_sep", "fim_sep_token_id"},
});

using SpecialIds = std::array<TokenId, roles.size()>;

struct TokenTraits {
    TokenType stored_type = TokenType::normal;
    TokenType type = TokenType::normal;  // As the runtime treats it.
    bool ends_generation = false;
    bool strips_left = false;  // White space beside it in the text is dropped.
    bool strips_right = false;

    // Hidden in decoded text, and matched in input only on request.
    [[nodiscard]] bool is_control() const { return type == TokenType::control || type == TokenType::unknown; }
};

// Fills the roles that no key has set, and sets the traits of strings such as <|im_end|>.
void recognise_special_strings(const StringIndex& strings, const Metadata& metadata, SpecialIds& specials,
                               std::vector<TokenTraits>& traits);

}  // namespace quantlane::vocab
