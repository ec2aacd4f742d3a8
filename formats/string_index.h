#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "formats/io/huge_pages.h"

namespace quantlane {

// Numbers strings in the order they come, and finds them again. The table is flat, to spare an allocation for each.
class StringIndex {
public:
    using Number = std::uint32_t;
    static constexpr Number absent = std::numeric_limits<Number>::max();

    explicit StringIndex(std::size_t expected = 0);

    // Gives `text` the next number, and returns the first number that it has. The text must outlive the index.
    Number add(std::string_view text);

    // As add(), and tells whether the text is new.
    bool add_new(std::string_view text) {
        const Number first = add(text);
        return first + 1 == size();
    }

    // The first number of `text`, or `absent`.
    [[nodiscard]] Number find(std::string_view text) const;

    [[nodiscard]] std::size_t size() const { return strings_.size(); }
    [[nodiscard]] std::string_view operator[](Number number) const { return strings_[number]; }

private:
    struct Slot {
        std::uint32_t hash = 0;
        Number number = absent;
    };

    // The slot that holds this text, or the free one where it belongs.
    [[nodiscard]] std::size_t slot_of(std::string_view text, std::uint32_t hash) const;

    HugeVector<std::string_view> strings_;
    HugeVector<Slot> slots_;
};

}  // namespace quantlane
