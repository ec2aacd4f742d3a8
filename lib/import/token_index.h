#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "lib/import/folder.h"
#include "lib/import/vocabulary.h"
#include "lib/vocab/string_index.h"

namespace quantlane::checkpoint {

// Finds a token by its text.
class TokenIndex {
public:
    // Refuses a text that two tokens have. The texts stay as they are while this is in use.
    TokenIndex(const Folder& folder, std::span<const Token> tokens);

    [[nodiscard]] std::size_t size() const { return texts_.size(); }
    [[nodiscard]] std::optional<std::uint32_t> find(std::string_view text) const {
        const vocab::TokenId id = texts_.find(text);
        return text.empty() || id == vocab::no_token ? std::nullopt : std::optional(id);
    }

private:
    vocab::StringIndex texts_;
};

}  // namespace quantlane::checkpoint
