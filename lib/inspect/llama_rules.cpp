#include "lib/inspect/llama_rules.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <map>
#include <unordered_map>

#include "formats/gguf/values.h"
#include "lib/inspect/file_kind.h"

namespace quantlane {
namespace {

constexpr std::size_t longest_ggml_name = 63;
constexpr std::size_t most_ggml_dimensions = 4;

// The loader neither widens nor narrows a value. A key that starts with a dot follows the architecture's name.
constexpr std::array<std::pair<std::string_view, ValueType>, 14> typed_keys{{
    {keys::architecture, ValueType::string},
    {keys::split_index, ValueType::u16},
    {keys::split_count, ValueType::u16},
    {keys::split_tensor_count, ValueType::i32},
    {".context_length", ValueType::u32},
    {".embedding_length", ValueType::u32},
    {".block_count", ValueType::u32},
    {".expert_count", ValueType::u32},
    {".expert_used_count", ValueType::u32},
    {".rope.freq_base", ValueType::f32},
    {"tokenizer.ggml.model", ValueType::string},
    {"tokenizer.ggml.pre", ValueType::string},
    {"tokenizer.ggml.bos_token_id", ValueType::u32},
    {"tokenizer.ggml.eos_token_id", ValueType::u32},
}};

class RuleBook {
public:
    void check(const GgufListing& listing) {
        if (listing.version == 1) {
            note("the file", "has version 1, not 2 or 3");
        }
        if (!std::has_single_bit(listing.alignment)) {
            note(keys::alignment, "is not a power of two");
        }
        check_keys(listing.metadata);
        check_tensors(listing);
        check_offsets(listing);
    }

    [[nodiscard]] std::vector<std::string> broken() const {
        std::vector<std::string> lines;
        for (const auto& [rule, offenders] : offenders_) {
            const auto& [first, count] = offenders;
            lines.push_back(
                fmt::format("{} {}{}", first, rule, count == 1 ? "" : fmt::format(" (and {} more)", count - 1)));
        }
        return lines;
    }

private:
    void note(std::string_view offender, const std::string& rule) {
        ++offenders_.try_emplace(rule, offender, 0).first->second.second;
    }

    void check_keys(const Metadata& metadata) {
        for (const MetadataEntry& entry : metadata.entries()) {
            if (const auto head = gguf::array_head(&entry); head && head->element_type == ValueType::array) {
                note("key " + entry.key, "is an array of arrays");
            }
        }
        const std::string architecture = stated_architecture(metadata);
        for (const auto& [key, type] : typed_keys) {
            const MetadataEntry* entry = metadata.find((key.starts_with('.') ? architecture : "") + std::string(key));
            if (entry != nullptr && entry->type != type) {
                note("key " + entry->key,
                     fmt::format("is {}, not {}", gguf::name_of(entry->type), gguf::name_of(type)));
            }
        }
    }

    void check_tensors(const GgufListing& listing) {
        std::unordered_map<std::string_view, std::string_view> by_c_string;
        for (const ListedTensor& tensor : listing.tensors) {
            const auto offends = [&](const std::string& rule) { note("tensor " + tensor.name, rule); };
            if (tensor.name.size() > longest_ggml_name) {
                offends(fmt::format("has a name of more than {} bytes", longest_ggml_name));
            }
            const std::string_view name = tensor.name;
            if (by_c_string.emplace(name.substr(0, name.find('\0')), name).first->second != name) {
                offends("has another's name, up to a NUL byte");
            }
            if (tensor.shape.size() > most_ggml_dimensions) {
                offends(fmt::format("has more than {} dimensions", most_ggml_dimensions));
            }
            if (tensor.shape.size() > 1 && std::count(tensor.shape.begin() + 1, tensor.shape.end(), 0) > 0) {
                offends("has a zero after its first dimension");
            }
        }
    }

    // Only the first wrong offset counts, since it moves all the later ones.
    void check_offsets(const GgufListing& listing) {
        std::optional<std::uint64_t> expected = listing.data_start;
        for (const ListedTensor& tensor : listing.tensors) {
            if (expected && tensor.offset != *expected) {
                note("tensor " + tensor.name, "does not start where the one listed before it ends");
                return;
            }
            expected = expected && tensor.size
                           ? std::optional(tensor.offset + align_up(*tensor.size, listing.alignment))
                           : std::nullopt;
        }
    }

    std::map<std::string, std::pair<std::string, std::size_t>> offenders_;  // By rule: the first, and how many.
};

}  // namespace

std::vector<std::string> broken_llama_rules(const InspectedModel& model) {
    RuleBook book;
    for (const GgufPart& part : model.parts()) {
        book.check(part.listing);
    }
    return book.broken();
}

}  // namespace quantlane
