#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lib/import/folder.h"
#include "lib/import/vocabulary.h"

namespace quantlane::checkpoint {

// Finds a token by its text. The table is flat, to spare an allocation for each token.
class TokenIndex {
public:
    // Refuses a text that two tokens have. The texts stay as they are while this is in use.
    TokenIndex(const Folder& folder, std::span<const Token> tokens);

    [[nodiscard]] std::size_t size() const { return tokens_.size(); }
    [[nodiscard]] std::optional<std::uint32_t> find(std::string_view text) const { return slots_[slot_of(text)]; }

private:
    // The slot that holds this text, or the free one where it belongs.
    [[nodiscard]] std::size_t slot_of(std::string_view text) const;

    std::span<const Token> tokens_;
    std::vector<std::optional<std::uint32_t>> slots_;
};

}  // namespace quantlane::checkpoint
