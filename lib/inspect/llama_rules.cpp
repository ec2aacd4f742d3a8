#include "lib/inspect/llama_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <utility>

#include "formats/gguf/values.h"
#include "formats/string_index.h"
#include "lib/inspect/file_kind.h"
#include "lib/inspect/tensor_place.h"
#include "lib/plan/architecture.h"
#include "lib/plan/roles.h"
#include "lib/vocab/vocabulary.h"

namespace quantlane {
namespace {

constexpr std::size_t longest_ggml_name = 63;
constexpr std::size_t most_ggml_dimensions = 4;

// The loader neither widens nor narrows a value. A key that starts with a dot follows the architecture's name.
constexpr std::array<std::pair<std::string_view, ValueType>, 10> typed_keys{{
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
}};

// In a damaged file, what is missing says nothing new.
bool is_whole_model(const InspectedModel& model) {
    return kind_of(model) == ContentKind::model && model.damage().empty() &&
           is_known_architecture(stated_architecture(model.metadata()));
}

// What stops llama.cpp from loading the tokenizer.
std::vector<std::string> broken_vocabulary_rules(const InspectedModel& model) {
    const Metadata& metadata = model.metadata();
    const auto tokenizer = metadata.get<std::string_view>("tokenizer.ggml.model");
    if (!metadata.contains("tokenizer.ggml.model") || tokenizer == "none" || tokenizer == "no_vocab") {
        return {};
    }
    const auto tokens = gguf::array_head(metadata.find("tokenizer.ggml.tokens"));
    if (!tokens || tokens->element_type != ValueType::string || tokens->length == 0) {
        return {"key tokenizer.ggml.tokens is missing, or holds no strings"};
    }
    std::vector<std::string> rules;
    bool has_duplicate = false;
    const vocab::Vocabulary vocabulary(model.name(), metadata);
    for (const vocab::Finding& finding : vocabulary.findings()) {
        // NaN scores spoil encoding, but they load. Duplicates may be thousands, so only the first is listed.
        const bool stops_loading = finding.severity == vocab::Severity::fatal && finding.code != "bad-score";
        if (stops_loading && (finding.code != "duplicate-token" || !std::exchange(has_duplicate, true))) {
            rules.push_back(finding.message);
        }
    }
    return rules;
}

class RuleBook {
public:
    void check(const GgufListing& listing, std::span<const InspectedTensor> tensors) {
        if (listing.version == 1) {
            note("the file", "has version 1, not 2 or 3");
        }
        if (!std::has_single_bit(listing.alignment)) {
            note(keys::alignment, "is not a power of two");
        }
        check_keys(listing.metadata);
        check_tensors(tensors);
        check_offsets(listing, tensors);
    }

    // What every architecture needs.
    void check_model(const InspectedModel& model) {
        const Metadata& metadata = model.metadata();
        const std::string architecture = stated_architecture(metadata);
        for (const std::string& key : {architecture + ".context_length", architecture + ".embedding_length",
                                       architecture + ".block_count", std::string("tokenizer.ggml.model")}) {
            if (!metadata.contains(key)) {
                note("key " + key, "is missing");
            }
        }
        const auto blocks = metadata.get_count(architecture + ".block_count");
        for (const InspectedTensor& tensor : model.tensors()) {
            if (blocks && block_of(tensor.name) >= blocks) {
                note("tensor " + tensor.name, fmt::format("lies past the {} layers that the model declares", *blocks));
            }
        }
        const auto embedding = std::ranges::find(model.tensors(), "token_embd.weight", &InspectedTensor::name);
        const auto tokens = model.array_length("tokenizer.ggml.tokens");
        if (embedding == model.tensors().end()) {
            note("tensor token_embd.weight", "is absent");
        } else if (tokens && *tokens != embedding->extent(1)) {
            note("tensor token_embd.weight", fmt::format("has {} rows for {} tokens", embedding->extent(1), *tokens));
        }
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

    void check_tensors(std::span<const InspectedTensor> tensors) {
        StringIndex c_strings(tensors.size());
        for (const ListedTensor& tensor : tensors) {
            const auto offends = [&](const std::string& rule) { note("tensor " + tensor.name, rule); };
            if (tensor.name.size() > longest_ggml_name) {
                offends(fmt::format("has a name of more than {} bytes", longest_ggml_name));
            }
            const std::string_view name = tensor.name;
            if (tensors[c_strings.add(name.substr(0, name.find('\0')))].name != name) {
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
    void check_offsets(const GgufListing& listing, std::span<const InspectedTensor> tensors) {
        std::optional<std::uint64_t> expected = listing.data_start;
        for (const ListedTensor& tensor : tensors) {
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

std::vector<std::string> broken_llama_rules(const InspectedModel& model) {
    RuleBook book;
    for (const GgufPart& part : model.parts()) {
        book.check(part.listing, model.tensors_of(part));
    }
    if (is_whole_model(model)) {
        book.check_model(model);
    }
    std::vector<std::string> rules = book.broken();
    if (is_whole_model(model) || (kind_of(model) == ContentKind::vocabulary && model.damage().empty())) {
        std::ranges::move(broken_vocabulary_rules(model), std::back_inserter(rules));
    }
    return rules;
}

std::optional<std::string> gap_in_layers(const InspectedModel& model) {
    const auto blocks = model.metadata().get_count(stated_architecture(model.metadata()) + ".block_count");
    if (!is_whole_model(model) || !blocks) {
        return std::nullopt;
    }
    std::vector<std::string> names;
    names.reserve(model.tensors().size());  // `roles` points into it.
    StringIndex roles(model.tensors().size());
    std::map<std::uint64_t, std::vector<StringIndex::Number>> roles_by_layer;
    for (const InspectedTensor& tensor : model.tensors()) {
        if (const auto layer = block_of(tensor.name); layer && layer < blocks) {
            roles_by_layer[*layer].push_back(roles.add(names.emplace_back(TensorPlace(tensor.name).role)));
        }
    }
    for (std::uint64_t layer = 0; layer < *blocks && !roles_by_layer.empty(); ++layer) {
        if (!roles_by_layer.contains(layer)) {
            return fmt::format("layer {} of {} has no tensors", layer, *blocks);
        }
    }
    std::vector<std::uint64_t> layers_with_role(roles.size());
    std::vector<StringIndex::Number> common_roles;
    for (auto& [layer, held] : roles_by_layer) {
        std::ranges::sort(held);
        held.erase(std::unique(held.begin(), held.end()), held.end());
        for (const StringIndex::Number role : held) {
            if (++layers_with_role[role] + 1 == *blocks) {
                common_roles.push_back(role);
            }
        }
    }
    std::ranges::sort(common_roles, {}, [&](StringIndex::Number role) { return roles[role]; });
    for (const auto& [layer, held] : roles_by_layer) {
        // A layer with a role of its own is of another kind, as the dense one before layers of experts is.
        if (std::ranges::any_of(held, [&](StringIndex::Number role) { return layers_with_role[role] == 1; })) {
            continue;
        }
        for (const StringIndex::Number role : common_roles) {
            if (!std::ranges::binary_search(held, role)) {
                return fmt::format("layer {} lacks {}, which every other layer has", layer, roles[role]);
            }
        }
    }
    return std::nullopt;
}

}  // namespace

LlamaObjections llama_objections_to(const InspectedModel& model) {
    return {broken_llama_rules(model), gap_in_layers(model)};
}

}  // namespace quantlane
