#include "lib/import/token_index.h"

#include <fmt/format.h>

namespace quantlane::checkpoint {

TokenIndex::TokenIndex(const Folder& folder, std::span<const Token> tokens) : texts_(tokens.size()) {
    for (std::uint32_t id = 0; id < tokens.size(); ++id) {
        if (const StringIndex::Number first = texts_.add(tokens[id].text); first != id && !tokens[id].text.empty()) {
            folder.refuse(
                fmt::format("the tokenizer has \"{}\" twice, as tokens {} and {}", tokens[id].text, first, id),
                "rename one of them, since runtimes refuse a repeated token");
        }
    }
}

}  // namespace quantlane::checkpoint
