#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "formats/string_index.h"
#include "lib/import/folder.h"
#include "lib/import/vocabulary.h"

namespace quantlane::checkpoint {

// Finds a token by its text.
class TokenIndex {
public:
    // Refuses a text that two tokens have. The texts stay as they are while this is in use.
    TokenIndex(const Folder& folder, std::span<const Token> tokens);

    [[nodiscard]] std::size_t size() const { return texts_.size(); }
    [[nodiscard]] std::optional<std::uint32_t> find(std::string_view text) const {
        const StringIndex::Number id = texts_.find(text);
        return text.empty() || id == StringIndex::absent ? std::nullopt : std::optional(id);
    }

private:
    StringIndex texts_;
};

}  // namespace quantlane::checkpoint
