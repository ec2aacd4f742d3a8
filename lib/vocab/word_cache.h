#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/io/huge_pages.h"
#include "lib/vocab/token.h"

namespace quantlane::vocab {

// The ids of words met before. For most, a hit reads one cache line. Memory is bounded: a full table starts afresh.
class WordCache {
public:
    static constexpr std::size_t longest_word = 127;

    // Grows at once to suit a text of this many bytes.
    void expect(std::size_t bytes);

    // Appends the ids of the first `length` bytes of `text`. For a new word, `encode(word)` appends them.
    template <class Encode>
    void append(std::string_view text, std::size_t length, TokenIds& ids, Encode encode) {
        const std::string_view word = text.substr(0, length);
        if (length > longest_word) {
            encode(word);
            return;
        }
        const Key key = key_of(text, length);
        Entry& entry = entry_of(key);
        if (entry.is_free()) {
            const std::size_t known = ids.size();
            encode(word);
            remember(entry, key, word, std::span(ids).subspan(known));
        } else if (entry.ids[0] != no_token) {
            for (std::size_t i = 0; i < entry.ids.size() && entry.ids[i] != no_token; ++i) {
                ids.push_back(entry.ids[i]);
            }
        } else if (!append_spilt(entry, word, ids)) {
            encode(word);
        }
    }

    // Says which word will soon be asked for.
    void prefetch(std::string_view text, std::size_t length) const {
        if (length < sizeof(Key)) {
            __builtin_prefetch(&entries_[home_of(key_of(text, length)) & (entries_.size() - 1)]);
        }
    }

private:
    static constexpr std::size_t most_entries = 1 << 17;

    // A short word and zeros, or the hash of a longer one. The last byte is the length plus one.
    using Key = std::array<std::uint64_t, 2>;

    struct alignas(32) Entry {
        Key key{};
        // Those of a short word, if they fit. Otherwise no_token, the word's place in spilt_words_, and the place and
        // number of its ids in spilt_ids_.
        std::array<TokenId, 4> ids{};

        [[nodiscard]] bool is_free() const { return key[1] == 0; }
    };

    // Reading on past the word and masking spares a branch on its length, which cannot be predicted.
    static Key key_of(std::string_view text, std::size_t length) {
        static constexpr std::array<std::uint64_t, 4> ones_then_zeros{~0ULL, ~0ULL, 0, 0};
        const std::uint64_t last_byte = std::uint64_t{length + 1} << 56;
        if (length >= sizeof(Key)) {
            return {std::hash<std::string_view>()(text.substr(0, length)), last_byte};
        }
        Key key{};
        Key mask;
        if (text.size() >= sizeof key) {
            std::memcpy(key.data(), text.data(), sizeof key);
        } else {
            std::memcpy(key.data(), text.data(), text.size());
        }
        std::memcpy(mask.data(), reinterpret_cast<const char*>(ones_then_zeros.data()) + sizeof mask - length,
                    sizeof mask);
        return {key[0] & mask[0], (key[1] & mask[1]) | last_byte};
    }

    static std::size_t home_of(const Key& key) {
        const std::uint64_t mixed = key[0] * 0x9E3779B97F4A7C15 + key[1] * 0xC2B2AE3D27D4EB4F;
        return ((mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15) >> 40;
    }

    Entry& entry_of(const Key& key) {
        for (std::size_t probe = home_of(key);; ++probe) {
            Entry& entry = entries_[probe & (entries_.size() - 1)];
            if (((entry.key[0] ^ key[0]) | (entry.key[1] ^ key[1])) == 0 || entry.is_free()) {
                return entry;
            }
        }
    }

    // False if the entry is that of another word with the same hash.
    bool append_spilt(const Entry& entry, std::string_view word, TokenIds& ids) const;
    void remember(Entry& entry, const Key& key, std::string_view word, std::span<const TokenId> ids);
    void resize(std::size_t entries);

    HugeVector<Entry> entries_ = HugeVector<Entry>(512);
    std::size_t used_ = 0;
    std::string spilt_words_;
    TokenIds spilt_ids_;
};

}  // namespace quantlane::vocab
