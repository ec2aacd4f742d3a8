#include "formats/gguf/metadata.h"

#include <algorithm>

namespace quantlane {
namespace {

template <class Integer>
std::optional<std::uint64_t> take_count(std::string_view bytes) {
    const auto value = gguf::take<Integer>(bytes);
    return std::cmp_less(value, 0) ? std::nullopt : std::optional(static_cast<std::uint64_t>(value));
}

}  // namespace

const MetadataEntry* Metadata::find(std::string_view key) const {
    const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const auto& e) { return e.key == key; });
    return found == entries_.end() ? nullptr : &*found;
}

std::optional<std::uint64_t> Metadata::get_count(std::string_view key) const {
    const MetadataEntry* entry = find(key);
    if (entry == nullptr) {
        return std::nullopt;
    }
    std::string_view bytes = entry->bytes;
    ValueType type = entry->type;
    if (type == ValueType::array) {
        type = static_cast<ValueType>(gguf::take<std::uint32_t>(bytes));
        if (gguf::take<std::uint64_t>(bytes) == 0) {
            return std::nullopt;
        }
    }
    // clang-format off
    switch (type) {
        case ValueType::u8: return take_count<std::uint8_t>(bytes);
        case ValueType::i8: return take_count<std::int8_t>(bytes);
        case ValueType::u16: return take_count<std::uint16_t>(bytes);
        case ValueType::i16: return take_count<std::int16_t>(bytes);
        case ValueType::u32: return take_count<std::uint32_t>(bytes);
        case ValueType::i32: return take_count<std::int32_t>(bytes);
        case ValueType::u64: return take_count<std::uint64_t>(bytes);
        case ValueType::i64: return take_count<std::int64_t>(bytes);
        default: return std::nullopt;
    }
    // clang-format on
}

void Metadata::set(MetadataEntry entry) {
    if (const MetadataEntry* existing = find(entry.key)) {
        entries_[static_cast<std::size_t>(existing - entries_.data())] = std::move(entry);
    } else {
        entries_.push_back(std::move(entry));
    }
}

void Metadata::erase(std::string_view key) {
    if (const MetadataEntry* existing = find(key)) {
        entries_.erase(entries_.begin() + (existing - entries_.data()));
    }
}

}  // namespace quantlane
