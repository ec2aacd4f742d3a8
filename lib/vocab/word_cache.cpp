#include "lib/vocab/word_cache.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace quantlane::vocab {

bool WordCache::append_spilt(const Entry& entry, std::string_view word, TokenIds& ids) const {
    const auto [marker, word_start, ids_start, count] = entry.ids;
    if (spilt_words_.compare(word_start, word.size(), word) != 0) {
        return false;
    }
    const auto first = spilt_ids_.begin() + ids_start;
    ids.insert(ids.end(), first, first + count);
    return true;
}

void WordCache::remember(Entry& entry, const Key& key, std::string_view word, std::span<const TokenId> ids) {
    entry.key = key;
    if (word.size() < sizeof(Key) && !ids.empty() && ids.size() <= entry.ids.size()) {
        entry.ids.fill(no_token);
        std::ranges::copy(ids, entry.ids.begin());
    } else {
        entry.ids = {no_token, static_cast<std::uint32_t>(spilt_words_.size()),
                     static_cast<std::uint32_t>(spilt_ids_.size()), static_cast<std::uint32_t>(ids.size())};
        spilt_words_ += word;
        spilt_ids_.insert(spilt_ids_.end(), ids.begin(), ids.end());
    }
    if (4 * ++used_ <= 3 * entries_.size()) {
        return;
    }
    if (entries_.size() < most_entries) {
        resize(2 * entries_.size());
        return;
    }
    std::ranges::fill(entries_, Entry{});
    used_ = 0;
    spilt_words_.clear();
    spilt_ids_.clear();
}

void WordCache::expect(std::size_t bytes) {
    if (const std::size_t entries = std::min(std::bit_ceil(bytes / 16), most_entries / 2); entries > entries_.size()) {
        resize(entries);
    }
}

void WordCache::resize(std::size_t entries) {
    for (const Entry& entry : std::exchange(entries_, HugeVector<Entry>(entries))) {
        if (!entry.is_free()) {
            entry_of(entry.key) = entry;
        }
    }
}

}  // namespace quantlane::vocab
