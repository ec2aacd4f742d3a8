#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lib/vocab/pair_map.h"
#include "lib/vocab/token.h"

namespace quantlane::vocab {

struct Match {
    TokenId id = no_token;
    std::uint32_t length = 0;
};

// Finds the tokens that a text starts with.
class Trie {
public:
    // Of two tokens with one text, the later stays.
    void add(std::string_view text, TokenId id) {
        std::uint32_t node = 0;
        for (std::size_t i = 0; i < text.size(); ++i) {
            const auto byte = static_cast<std::uint8_t>(text[i]);
            Edge& edge = i == 0 ? root_[byte] : edges_.at(node, byte);
            if (edge.node == 0) {
                edge.node = ++nodes_;
            }
            if (i + 1 == text.size()) {
                edge.id = id;
            }
            node = edge.node;
        }
    }

    [[nodiscard]] bool starts_a_token(char byte) const { return root_[static_cast<std::uint8_t>(byte)].node != 0; }

    // Visits each Match, the shortest first. Returns how many bytes of `text` are the start of some token.
    template <class Visit>
    // NOLINTNEXTLINE(modernize-use-nodiscard): most callers want only the visits.
    std::size_t walk(std::string_view text, Visit visit) const {
        std::uint32_t node = 0;
        for (std::uint32_t i = 0; i < text.size(); ++i) {
            const auto byte = static_cast<std::uint8_t>(text[i]);
            const Edge edge = i == 0 ? root_[byte] : edges_.find(node, byte);
            if (edge.node == 0) {
                return i;
            }
            if (edge.id != no_token) {
                visit(Match{edge.id, i + 1});
            }
            node = edge.node;
        }
        return text.size();
    }

    [[nodiscard]] Match longest(std::string_view text) const {
        Match last;
        walk(text, [&last](Match match) { last = match; });
        return last;
    }

private:
    struct Edge {
        std::uint32_t node = 0;
        TokenId id = no_token;
    };

    std::array<Edge, 256> root_{};
    PairMap<Edge> edges_;
    std::uint32_t nodes_ = 0;
};

}  // namespace quantlane::vocab
