#include "lib/import/token_index.h"

#include <fmt/format.h>

#include <bit>
#include <functional>

namespace quantlane::checkpoint {

TokenIndex::TokenIndex(const Folder& folder, std::span<const Token> tokens)
    : tokens_(tokens), slots_(std::bit_ceil(2 * tokens.size())) {
    for (std::uint32_t id = 0; id < tokens.size(); ++id) {
        if (tokens[id].text.empty()) {
            continue;
        }
        std::optional<std::uint32_t>& slot = slots_[slot_of(tokens[id].text)];
        if (slot) {
            folder.refuse(
                fmt::format("the tokenizer has \"{}\" twice, as tokens {} and {}", tokens[id].text, *slot, id),
                "rename one of them, since runtimes refuse a repeated token");
        }
        slot = id;
    }
}

std::size_t TokenIndex::slot_of(std::string_view text) const {
    for (std::size_t probe = std::hash<std::string_view>()(text);; ++probe) {
        const std::size_t slot = probe & (slots_.size() - 1);
        if (const std::optional<std::uint32_t> id = slots_[slot]; !id || tokens_[*id].text == text) {
            return slot;
        }
    }
}

}  // namespace quantlane::checkpoint
