#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/vocab/token.h"

namespace quantlane::vocab {

// The ids of short words met before. A hit reads one cache line. Memory is bounded: a full table starts afresh.
class WordCache {
public:
    // Appends the ids of the first `length` bytes of `text`. For a new word, `encode(word)` appends them.
    template <class Encode>
    void append(std::string_view text, std::size_t length, TokenIds& ids, Encode encode) {
        if (length >= sizeof(Key)) {
            encode(text.substr(0, length));
            return;
        }
        const Key key = key_of(text, length);
        Entry& entry = entry_of(key);
        if (!entry.is_free()) {
            for (std::size_t i = 0; i < entry.ids.size() && entry.ids[i] != no_token; ++i) {
                ids.push_back(entry.ids[i]);
            }
            return;
        }
        const std::size_t known = ids.size();
        encode(text.substr(0, length));
        if (ids.size() - known <= entry.ids.size()) {
            entry.key = key;
            entry.ids.fill(no_token);
            std::copy_n(ids.data() + known, ids.size() - known, entry.ids.begin());
            if (4 * ++used_ > 3 * entries_.size()) {
                make_room();
            }
        }
    }

private:
    static constexpr std::size_t most_entries = 1 << 18;

    using Key = std::array<std::uint64_t, 2>;  // The word, zeros, and its length in the last byte.

    struct alignas(32) Entry {
        Key key{};
        std::array<TokenId, 4> ids{};

        [[nodiscard]] bool is_free() const { return key[1] == 0; }
    };

    // Reading on past the word and masking spares a branch on its length, which cannot be predicted.
    static Key key_of(std::string_view text, std::size_t length) {
        static constexpr std::array<std::uint64_t, 4> ones_then_zeros{~0ULL, ~0ULL, 0, 0};
        Key key{};
        Key mask;
        if (text.size() >= sizeof key) {
            std::memcpy(key.data(), text.data(), sizeof key);
        } else {
            std::memcpy(key.data(), text.data(), text.size());
        }
        std::memcpy(mask.data(), reinterpret_cast<const char*>(ones_then_zeros.data()) + sizeof mask - length,
                    sizeof mask);
        return {key[0] & mask[0], (key[1] & mask[1]) | std::uint64_t{length + 1} << 56};
    }

    Entry& entry_of(const Key& key) {
        const std::uint64_t mixed = key[0] * 0x9E3779B97F4A7C15 + key[1] * 0xC2B2AE3D27D4EB4F;
        for (std::size_t probe = ((mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15) >> 40;; ++probe) {
            Entry& entry = entries_[probe & (entries_.size() - 1)];
            if (((entry.key[0] ^ key[0]) | (entry.key[1] ^ key[1])) == 0 || entry.is_free()) {
                return entry;
            }
        }
    }

    void make_room() {
        if (entries_.size() == most_entries) {
            std::fill(entries_.begin(), entries_.end(), Entry{});
            used_ = 0;
            return;
        }
        for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(4 * entries_.size()))) {
            if (!entry.is_free()) {
                entry_of(entry.key) = entry;
            }
        }
    }

    std::vector<Entry> entries_ = std::vector<Entry>(1024);
    std::size_t used_ = 0;
};

}  // namespace quantlane::vocab
