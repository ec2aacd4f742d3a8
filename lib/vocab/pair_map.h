#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "formats/io/huge_pages.h"

namespace quantlane::vocab {

// A flat hash table whose key is two numbers. Value{} stands for an absent entry.
template <class Value>
class PairMap {
public:
    explicit PairMap(std::size_t expected = 0) : slots_(2 * expected + 2), may_hold_(8 * slots_.size()) {}

    [[nodiscard]] const Value& find(std::uint32_t first, std::uint32_t second) const {
        static constexpr Value absent{};
        const std::uint64_t key = key_of(first, second);
        return may_hold_[place_of(key, may_hold_.size())] ? slots_[slot_of(key)].value : absent;
    }

    // Adds the entry if it is absent. The reference lasts until the next call.
    Value& at(std::uint32_t first, std::uint32_t second) {
        if (2 * used_ >= slots_.size()) {
            for (const Slot& slot : std::exchange(*this, PairMap(slots_.size())).slots_) {
                if (slot.key != free_key) {
                    claim(slot.key) = slot.value;
                }
            }
        }
        return claim(key_of(first, second));
    }

private:
    static constexpr std::uint64_t free_key = ~std::uint64_t{0};

    struct Slot {
        std::uint64_t key = free_key;
        Value value{};
    };

    static std::uint64_t key_of(std::uint64_t first, std::uint64_t second) { return first << 32 | second; }

    static std::size_t place_of(std::uint64_t key, std::size_t places) {
        return ((key * 0x9E3779B97F4A7C15) >> 32) * places >> 32;
    }

    Value& claim(std::uint64_t key) {
        may_hold_[place_of(key, may_hold_.size())] = true;
        Slot& slot = slots_[slot_of(key)];
        used_ += static_cast<std::size_t>(slot.key == free_key);
        slot.key = key;
        return slot.value;
    }

    [[nodiscard]] std::size_t slot_of(std::uint64_t key) const {
        std::size_t slot = place_of(key, slots_.size());
        while (slots_[slot].key != key && slots_[slot].key != free_key) {
            slot = slot + 1 == slots_.size() ? 0 : slot + 1;
        }
        return slot;
    }

    HugeVector<Slot> slots_;
    std::vector<bool> may_hold_;  // Small enough for the cache, it answers for most absent keys.
    std::size_t used_ = 0;
};

}  // namespace quantlane::vocab
