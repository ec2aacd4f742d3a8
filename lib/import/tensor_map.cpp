#include "lib/import/tensor_map.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "formats/blocks/scalar_types.h"

namespace quantlane::checkpoint {
namespace {

using Shape = std::vector<std::uint64_t>;

constexpr std::string_view same_model = "check that config.json and the weights are of one model and revision";

class Mapper {
public:
    Mapper(const Folder& folder, const Naming& names, StoredTensors stored)
        : folder_(folder), names_(names), stored_(std::move(stored)) {}

    void add_layer(const LayerRule& rule, const std::string& stored_prefix, const std::string& prefix) {
        const std::string name = prefix + std::string(rule.name);
        const std::string other = stored_prefix + std::string(rule.other_name);
        const bool renamed = !rule.other_name.empty() && (has(other) || has(other + ".weight"));
        if (renamed && rule.experts != 0) {
            add(rule, name + ".weight", {rule.row_length, rule.rows},
                take_stack(rule, has(other) ? other : other + ".weight"));
            return;
        }
        const std::string stored = renamed ? other : stored_prefix + std::string(rule.stored);
        const Shape vector{rule.rows};
        add_if(rule.weight, rule, stored + ".weight", name + ".weight",
               rule.row_length == 0 ? vector : Shape{rule.row_length, rule.rows});
        add_if(rule.bias, rule, stored + ".bias", name + ".bias", vector);
    }

    void add_computed(const ComputedTensor& tensor) {
        map_.tensors.push_back({tensor.name, {tensor.values.size()}, &blocks::F32::type});
        map_.origins.push_back({.type = &blocks::F32::type, .computed = tensor.values});
    }

    TensorMap finish(std::string_view architecture) {
        std::erase_if(stored_, [this](const auto& entry) { return is_dropped(entry.first); });
        if (!stored_.empty()) {
            stored_.begin()->second.refuse(
                fmt::format("the {} model that config.json describes has no place for it ({} such tensors in all)",
                            architecture, stored_.size()),
                fmt::format("{}, and merge any adapter into the weights", same_model));
        }
        return std::move(map_);
    }

private:
    [[nodiscard]] bool is_dropped(std::string_view name) const {
        return std::ranges::any_of(names_.dropped_endings, [&](std::string_view end) { return name.ends_with(end); }) ||
               std::ranges::any_of(names_.dropped_parts,
                                   [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
    }

    StoredTensors::iterator find(const std::string& name) {
        for (const std::string_view prefix : names_.prefixes) {
            if (const auto found = stored_.find(std::string(prefix) + name); found != stored_.end()) {
                return found;
            }
        }
        return stored_.end();
    }

    bool has(const std::string& name) { return find(name) != stored_.end(); }

    StoredTensor take(const std::string& name, const Shape& shape, bool needed_again = false) {
        const auto found = find(name);
        if (found == stored_.end()) {
            folder_.refuse(fmt::format("tensor {} is missing", name),
                           fmt::format("download every shard, and {}", same_model));
        }
        StoredTensor tensor = needed_again ? found->second : std::move(stored_.extract(found).mapped());
        std::ignore = tensor.type();  // A packed tensor's shape is wrong too, but its dtype is the better explanation.
        if (tensor.shape != shape) {
            tensor.refuse(fmt::format("its shape is {}, but config.json calls for {}", tensor.shape, shape),
                          same_model);
        }
        return tensor;
    }

    std::vector<Part> take_stack(const LayerRule& rule, const std::string& name) {
        const std::uint64_t shares = rule.share == Share::whole ? 1 : 2;
        const StoredTensor stack =
            take(name, {rule.experts, shares * rule.rows, rule.row_length}, rule.share == Share::first_half);
        std::vector<Part> parts;
        for (std::uint64_t expert = 0; expert < rule.experts; ++expert) {
            const std::uint64_t matrix = expert * shares + (rule.share == Share::second_half ? 1 : 0);
            parts.push_back({stack, matrix * rule.rows * rule.row_length});
        }
        return parts;
    }

    // `shape` is that of one expert, in GGUF's order.
    void add_if(Presence presence, const LayerRule& rule, const std::string& stored, std::string name,
                const Shape& shape) {
        if (presence == Presence::never || (presence == Presence::optional && !has(stored))) {
            return;
        }
        const Shape stored_shape = rule.layout == Layout::transposed ? shape : Shape(shape.rbegin(), shape.rend());
        std::vector<Part> parts;
        for (std::uint32_t expert = 0; expert < std::max(rule.experts, 1U); ++expert) {
            parts.push_back({take(fmt::format(fmt::runtime(stored), expert), stored_shape)});
            const StoredTensor& first = parts.front().stored;
            if (const StoredTensor& last = parts.back().stored; last.type() != first.type()) {
                last.refuse(fmt::format("it is {}, but the first expert is {}", last.dtype, first.dtype),
                            "save the model with one dtype");
            }
        }
        add(rule, std::move(name), shape, std::move(parts));
    }

    void add(const LayerRule& rule, std::string name, Shape shape, std::vector<Part> parts) {
        const bool is_vector = shape.size() == 1;
        const TensorType& type = parts.front().stored.type();
        const Layout layout = is_vector && rule.layout == Layout::transposed ? Layout::copied : rule.layout;
        if (rule.experts != 0) {
            shape.push_back(rule.experts);
        }
        map_.tensors.push_back(
            {std::move(name), std::move(shape), is_vector || rule.as_f32 ? &blocks::F32::type : &type});
        map_.origins.push_back({std::move(parts), &type, layout, rule.head_size, rule.adjustment});
    }

    const Folder& folder_;
    const Naming& names_;
    StoredTensors stored_;
    TensorMap map_;
};

}  // namespace

TensorMap map_tensors(const Folder& folder, std::string_view architecture, const Blueprint& model,
                      StoredTensors stored) {
    Mapper mapper(folder, model.names, std::move(stored));
    for (const ComputedTensor& tensor : model.computed) {
        mapper.add_computed(tensor);
    }
    for (const LayerRule& rule : model.outer_layers) {
        mapper.add_layer(rule, "", "");
    }
    for (std::uint32_t block = 0; block < model.blocks; ++block) {
        for (const LayerRule& rule : model.block_layers) {
            mapper.add_layer(rule, fmt::format("{}{}.", model.names.block, block), fmt::format("blk.{}.", block));
        }
    }
    return mapper.finish(architecture);
}

}  // namespace quantlane::checkpoint
