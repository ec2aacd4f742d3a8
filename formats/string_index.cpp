#include "formats/string_index.h"

#include <xxhash.h>

#include <bit>
#include <utility>

namespace quantlane {
namespace {

std::uint32_t hash_of(std::string_view text) {
    return static_cast<std::uint32_t>(XXH3_64bits(text.data(), text.size()));
}

}  // namespace

StringIndex::StringIndex(std::size_t expected) : slots_(std::bit_ceil(2 * expected + 2)) {
    strings_.reserve(expected);
}

StringIndex::Number StringIndex::add(std::string_view text) {
    if (2 * strings_.size() >= slots_.size()) {
        for (const Slot& slot : std::exchange(slots_, HugeVector<Slot>(2 * slots_.size()))) {
            if (slot.number != absent) {
                slots_[slot_of(strings_[slot.number], slot.hash)] = slot;
            }
        }
    }
    const std::uint32_t hash = hash_of(text);
    Slot& slot = slots_[slot_of(text, hash)];
    if (slot.number == absent) {
        slot = {hash, static_cast<Number>(strings_.size())};
    }
    strings_.push_back(text);
    return slot.number;
}

StringIndex::Number StringIndex::find(std::string_view text) const {
    return slots_[slot_of(text, hash_of(text))].number;
}

std::size_t StringIndex::slot_of(std::string_view text, std::uint32_t hash) const {
    for (std::size_t probe = hash;; ++probe) {
        const std::size_t at = probe & (slots_.size() - 1);
        const Slot& slot = slots_[at];
        if (slot.number == absent || (slot.hash == hash && strings_[slot.number] == text)) {
            return at;
        }
    }
}

}  // namespace quantlane
