#include "formats/gguf/listing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "formats/file_cursor.h"
#include "formats/gguf/data_section.h"
#include "formats/gguf/limits.h"
#include "formats/gguf/values.h"
#include "formats/string_index.h"
#include "formats/wrong_format.h"

namespace quantlane {
namespace {

constexpr std::size_t max_damage_listed = 20;

// Reads the fields in order. What needs the whole header is left to place_tensors.
class Parser {
public:
    Parser(FileCursor& cursor, GgufListing& listing, StringLists lists)
        : cursor_(&cursor), listing_(&listing), lists_(lists) {}

    void take_version() {
        // A file cut within the magic counts as truncated.
        const std::string_view start = cursor_->peek(gguf_magic.size()).substr(0, gguf_magic.size());
        if (start.empty() || !gguf_magic.starts_with(start)) {
            fail_wrong_format(listing_->name, cursor_->peek(bytes_that_tell_format), "a GGUF file");
        }
        cursor_->take(gguf_magic.size());
        listing_->big_endian = cursor_->peek(2).starts_with(std::string_view("\0\0", 2));
        listing_->version = take_number<std::uint32_t>();
        if (listing_->version < 1 || listing_->version > 3) {
            throw Error(listing_->name,
                        fmt::format("has GGUF version {}; versions 1 to 3 are known", listing_->version),
                        "download the file again, or update quantlane if the format is newer");
        }
    }

    // Returns whether it reached the end of the header.
    bool take_header() {
        std::vector<MetadataEntry> entries;
        bool complete = true;
        try {
            listing_->declared_tensors = at_most(take_size(), gguf::max_tensors, "tensors");
            listing_->declared_keys = at_most(take_size(), gguf::max_keys, "metadata keys");
            take_metadata(entries);
            take_descriptors();
        } catch (const Error& fault) {
            listing_->damage.push_back(fault);
            complete = false;
        }
        listing_->metadata = Metadata(std::move(entries));
        return complete;
    }

private:
    // No fewer than will be read of `count` named things. Each has the length of its name, at least.
    [[nodiscard]] std::uint64_t room_for(std::uint64_t count) const {
        return listing_->file_size ? std::min(count, *listing_->file_size / sizeof(std::uint32_t)) : count;
    }

    void take_metadata(std::vector<MetadataEntry>& entries) {
        std::vector<std::string> keys;
        keys.reserve(room_for(listing_->declared_keys));  // `seen` points into it.
        entries.reserve(keys.capacity());
        StringIndex seen(keys.capacity());
        for (std::uint64_t number = 1; number <= listing_->declared_keys; ++number) {
            cursor_->enter("the metadata");
            MetadataEntry entry{take_name(), {}, {}};
            const bool fresh = is_fresh(keys.emplace_back(entry.key), seen);
            if (entry.key.empty()) {
                listing_->add_damage(cursor_->fault(fmt::format("key number {} is empty", number)));
            }
            cursor_->enter("key ", entry.key);
            entry.type = take_value_type();
            copy_values(entry.type, 1, entry.bytes, 0);
            const auto head = gguf::array_head(&entry);
            if (lists_ == StringLists::counted && head && head->element_type == ValueType::string) {
                listing_->counted_lists.emplace(entry.key, head->length);
            } else if (fresh) {
                entries.push_back(std::move(entry));
            }
        }
    }

    void take_descriptors() {
        listing_->tensors.reserve(room_for(listing_->declared_tensors));  // `seen` points into it.
        StringIndex seen(listing_->tensors.capacity());
        std::uint64_t name_bytes = 0;
        cursor_->enter("the tensor list");
        for (std::uint64_t i = 0; i < listing_->declared_tensors; ++i) {
            ListedTensor tensor;
            tensor.name = take_name();
            name_bytes = at_most(name_bytes + tensor.name.size(), gguf::max_bytes_of_tensor_names, "bytes of names");
            cursor_->enter("the description of tensor ", tensor.name);
            tensor.shape = take_shape();
            tensor.type_id = take_number<std::uint32_t>();
            tensor.offset = at_most(take_number<std::uint64_t>(), gguf::max_offset, "bytes of offset");
            cursor_->enter("the tensor list");
            is_fresh(listing_->tensors.emplace_back(std::move(tensor)).name, seen);
        }
    }

    [[nodiscard]] std::uint64_t at_most(std::uint64_t count, std::uint64_t limit, std::string_view unit) const {
        if (count > limit) {
            cursor_->fail(fmt::format("claims {} {}, above the limit of {}", count, unit, limit));
        }
        return count;
    }

    template <class Number>
    Number take_number() {
        auto bytes = cursor_->take<std::array<char, sizeof(Number)>>();
        if (listing_->big_endian) {
            std::ranges::reverse(bytes);
        }
        return std::bit_cast<Number>(bytes);
    }

    std::uint64_t take_size() {
        return listing_->version == 1 ? take_number<std::uint32_t>() : take_number<std::uint64_t>();
    }

    std::string take_name() {
        return std::string(cursor_->take(at_most(take_size(), gguf::max_name_bytes, "bytes for a name")));
    }

    bool is_fresh(const std::string& name, StringIndex& seen) {
        const bool fresh = seen.add_new(name);
        if (!fresh) {
            listing_->add_damage(cursor_->fault(name + " occurs twice"));
        }
        return fresh;
    }

    ValueType take_value_type() {
        const auto id = take_number<std::uint32_t>();
        if (id >= gguf::value_type_names.size()) {
            cursor_->fail(fmt::format("unknown value type {}", id));
        }
        return static_cast<ValueType>(id);
    }

    // Appends `count` values in the little-endian form of version 3.
    void copy_values(ValueType type, std::uint64_t count, std::string& bytes, std::uint64_t depth) {
        if (const std::size_t size = gguf::size_of(type); size != 0) {
            copy_numbers(size, count, bytes);
            return;
        }
        cursor_->require(count, listing_->version == 1 ? 4 : 8);  // Each holds a length at least.
        if (type == ValueType::string) {
            const bool keep = depth != 1 || lists_ == StringLists::kept;
            if (keep && depth == 1) {
                bytes.reserve(std::min<std::uint64_t>(32 * count, 32 << 20));  // A vocabulary; growing it is slow.
            }
            take_strings(count, keep ? &bytes : nullptr);
            return;
        }
        for (std::uint64_t i = 0; i < count; ++i) {
            const ValueType element_type = take_value_type();
            const std::uint64_t length = take_size();
            gguf::append(bytes, static_cast<std::uint32_t>(element_type));
            gguf::append(bytes, length);
            copy_values(element_type, length, bytes, at_most(depth + 1, gguf::max_nesting, "levels of arrays"));
        }
    }

    void copy_numbers(std::size_t size, std::uint64_t count, std::string& bytes) {
        cursor_->require(count, size);
        const std::size_t start = bytes.size();
        bytes += cursor_->take(count * size);
        for (std::size_t place = start; listing_->big_endian && place < bytes.size(); place += size) {
            std::ranges::reverse(std::span(bytes).subspan(place, size));
        }
    }

    // Appends them to `bytes`, if that is given.
    void take_strings(std::uint64_t count, std::string* bytes) {
        const bool stored_as_kept = listing_->version > 1 && !listing_->big_endian;
        while (count > 0) {
            if (const std::string_view text = cursor_->take(take_size()); bytes != nullptr) {
                gguf::append(*bytes, text);
            }
            --count;

            // Those that are wholly in the buffer are taken at once.
            const std::string_view buffered = cursor_->peek();
            std::string_view rest = buffered;
            for (; stored_as_kept && count > 0 && rest.size() >= sizeof(std::uint64_t); --count) {
                std::string_view text = rest;
                const auto length = gguf::take<std::uint64_t>(text);
                if (length > text.size()) {
                    break;
                }
                rest = text.substr(length);
            }
            if (const std::string_view run = cursor_->take(buffered.size() - rest.size()); bytes != nullptr) {
                *bytes += run;
            }
        }
    }

    std::vector<std::uint64_t> take_shape() {
        std::vector<std::uint64_t> shape(at_most(take_number<std::uint32_t>(), gguf::max_dimensions, "dimensions"));
        std::generate(shape.begin(), shape.end(), [&] { return take_size(); });
        if (!gguf::is_within_weight_limit(shape)) {
            cursor_->fail(fmt::format("shape {} is above the limit of 2^56 weights", fmt::join(shape, " x ")));
        }
        return shape;
    }

    FileCursor* cursor_;
    GgufListing* listing_;
    StringLists lists_;
};

GgufListing list_from(FileCursor cursor, std::optional<std::uint64_t> file_size, const Metadata* first_shard,
                      StringLists lists) {
    GgufListing listing;
    listing.name = cursor.name();
    listing.file_size = file_size;
    Parser parser(cursor, listing, lists);
    parser.take_version();
    const bool complete = parser.take_header();
    place_tensors(listing, complete ? std::optional(cursor.position()) : std::nullopt,
                  first_shard == nullptr ? listing.metadata : *first_shard);
    return listing;
}

}  // namespace

void GgufListing::add_damage(const Error& fault) {
    if (damage.size() < max_damage_listed) {
        damage.push_back(fault);
    }
}

GgufListing list_gguf(const InputFile& file, const Metadata* first_shard, StringLists lists) {
    return list_from(FileCursor(file, gguf::max_header_bytes), file.size(), first_shard, lists);
}

GgufListing list_gguf(const InputStream& stream, StringLists lists) {
    return list_from(FileCursor(stream, gguf::max_header_bytes), std::nullopt, nullptr, lists);
}

}  // namespace quantlane
