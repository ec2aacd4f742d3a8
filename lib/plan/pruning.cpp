#include "lib/plan/pruning.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/error.h"
#include "formats/gguf/values.h"
#include "lib/common/text.h"
#include "lib/plan/roles.h"

namespace quantlane {
namespace {

struct BlockInName {
    std::uint64_t block;
    std::size_t digits_at;
};

// The first blk.N. anywhere in the name, so enc.blk.3. and dec.blk.3. are both block 3.
std::optional<BlockInName> find_block(std::string_view name) {
    constexpr std::string_view mark = "blk.";
    for (std::size_t at = name.find(mark); at != std::string_view::npos; at = name.find(mark, at + 1)) {
        if (const auto block = block_of(name.substr(at))) {
            return BlockInName{*block, at + mark.size()};
        }
    }
    return std::nullopt;
}

}  // namespace

Pruning::Pruning(const Source& source, const std::set<std::uint64_t>& blocks) {
    std::set<std::uint64_t> present;
    for (const TensorInfo& tensor : source.tensors()) {
        if (const auto found = find_block(tensor.name)) {
            present.insert(found->block);
        }
    }
    for (const std::uint64_t block : blocks) {
        if (present.erase(block) > 0) {
            removed_.insert(block);
        } else {
            absent_.push_back(std::to_string(block));
        }
    }
    if (present.empty() && !removed_.empty()) {
        throw Error("--prune-layers", fmt::format("no block of {} would remain", source.path().string()),
                    "leave at least one block out of the list");
    }
    for (const std::uint64_t block : present) {
        new_numbers_.emplace(block, static_cast<std::uint32_t>(new_numbers_.size()));
    }
}

std::optional<std::string> Pruning::new_name(const std::string& name) const {
    const auto found = removed_.empty() ? std::nullopt : find_block(name);
    if (!found) {
        return name;
    }
    if (removed_.contains(found->block)) {
        return std::nullopt;
    }
    return fmt::format("{}{}{}", name.substr(0, found->digits_at), new_numbers_.at(found->block),
                       name.substr(name.find('.', found->digits_at)));
}

std::uint32_t Pruning::removed_in(std::uint64_t first, std::uint64_t end) const {
    return static_cast<std::uint32_t>(std::distance(removed_.lower_bound(first), removed_.lower_bound(end)));
}

MetadataEntry Pruning::without_removed_blocks(const MetadataEntry& array) const {
    std::string_view rest = array.bytes;
    const gguf::ArrayHead head = gguf::take_array_head(rest);
    MetadataEntry shorter{array.key, array.type, {}};
    gguf::append(shorter.bytes, static_cast<std::uint32_t>(head.element_type));
    gguf::append<std::uint64_t>(shorter.bytes, head.length - removed_in(0, head.length));
    for (std::uint64_t block = 0; block < head.length; ++block) {
        const std::string_view before = rest;
        gguf::take_value(head.element_type, rest, [](const auto&) {});
        shorter.bytes += before.substr(0, removed_.contains(block) ? 0 : before.size() - rest.size());
    }
    return shorter;
}

void Pruning::update(Metadata& metadata, const std::string& architecture) const {
    const std::string count_key = architecture + ".block_count";
    if (removed_.empty() || architecture.empty()) {
        return;
    }
    const std::uint64_t blocks = metadata.get_count(count_key).value_or(new_numbers_.size() + removed_.size());
    for (const MetadataEntry& entry : metadata.entries()) {
        const auto head = gguf::array_head(&entry);
        // A small model's rotary sections may be as many as its blocks.
        if (head && head->length == blocks && head->element_type != ValueType::array &&
            entry.key.starts_with(architecture + ".") && !entry.key.ends_with("_sections")) {
            metadata.set(without_removed_blocks(entry));
        }
    }
    const std::string leading_key = architecture + ".leading_dense_block_count";
    if (const auto leading = metadata.get<std::uint32_t>(leading_key)) {
        metadata.set(leading_key, *leading - removed_in(0, *leading));
    }
    const std::string trailing_key = architecture + ".nextn_predict_layers";
    if (const auto trailing = metadata.get<std::uint32_t>(trailing_key); trailing && *trailing <= blocks) {
        metadata.set(trailing_key, *trailing - removed_in(blocks - *trailing, blocks));
    }
    metadata.erase(count_key);
    metadata.set(count_key, static_cast<std::uint32_t>(new_numbers_.size()));
}

std::vector<std::string> Pruning::notices() const {
    if (absent_.empty()) {
        return {};
    }
    return {fmt::format("--prune-layers names {} that the model lacks: {}", count_of(absent_.size(), "block"),
                        first_few(absent_))};
}

}  // namespace quantlane
