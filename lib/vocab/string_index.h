#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/io/huge_pages.h"
#include "lib/vocab/token.h"

namespace quantlane::vocab {

// Numbers strings in the order they come, and finds them again. The table is flat, to spare an allocation for each.
class StringIndex {
public:
    explicit StringIndex(std::size_t expected = 0);

    // Gives `text` the next number, and returns the first number that it has. The text must outlive the index.
    TokenId add(std::string_view text);

    // The first number of `text`, or no_token.
    [[nodiscard]] TokenId find(std::string_view text) const;

    [[nodiscard]] std::size_t size() const { return strings_.size(); }
    [[nodiscard]] std::string_view operator[](TokenId id) const { return strings_[id]; }

private:
    struct Slot {
        std::uint32_t hash = 0;
        TokenId id = no_token;
    };

    // The slot that holds this text, or the free one where it belongs.
    [[nodiscard]] std::size_t slot_of(std::string_view text, std::uint32_t hash) const;

    HugeVector<std::string_view> strings_;
    HugeVector<Slot> slots_;
};

}  // namespace quantlane::vocab
