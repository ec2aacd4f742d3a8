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
    Mapper(const Folder& folder, const Architecture& architecture, StoredTensors stored)
        : folder_(folder), architecture_(architecture), stored_(std::move(stored)) {}

    void add_layer(const LayerRule& rule, const std::string& stored_prefix, const std::string& prefix) {
        const std::string stored = stored_prefix + std::string(rule.stored);
        const std::string name = prefix + std::string(rule.name);
        const Shape vector{rule.rows};
        add(rule, rule.weight, stored + ".weight", name + ".weight",
            rule.row_length == 0 ? vector : Shape{rule.row_length, rule.rows});
        add(rule, rule.bias, stored + ".bias", name + ".bias", vector);
    }

    void add_computed(const ComputedTensor& tensor) {
        map_.tensors.push_back({tensor.name, {tensor.values.size()}, &blocks::F32::type});
        map_.origins.push_back({.type = &blocks::F32::type, .computed = tensor.values});
    }

    TensorMap finish() {
        std::erase_if(stored_, [this](const auto& entry) {
            return std::any_of(architecture_.buffers.begin(), architecture_.buffers.end(),
                               [&](std::string_view ending) { return entry.first.ends_with(ending); });
        });
        if (!stored_.empty()) {
            stored_.begin()->second.refuse(
                fmt::format("the {} model that config.json describes has no place for it ({} such tensors in all)",
                            architecture_.name, stored_.size()),
                fmt::format("{}, and merge any adapter into the weights", same_model));
        }
        return std::move(map_);
    }

private:
    StoredTensors::iterator find(const std::string& name) {
        const auto prefixed = stored_.find(std::string(architecture_.optional_prefix) + name);
        return prefixed != stored_.end() ? prefixed : stored_.find(name);
    }

    StoredTensor take(const std::string& name, const Shape& shape) {
        const auto found = find(name);
        if (found == stored_.end()) {
            folder_.refuse(fmt::format("tensor {} is missing", name),
                           fmt::format("download every shard, and {}", same_model));
        }
        StoredTensor tensor = std::move(stored_.extract(found).mapped());
        std::ignore = tensor.type();  // A packed tensor's shape is wrong too, but its dtype is the better explanation.
        if (tensor.shape != shape) {
            tensor.refuse(fmt::format("its shape is {}, but config.json calls for {}", tensor.shape, shape),
                          same_model);
        }
        return tensor;
    }

    // `shape` is that of one expert, in GGUF's order.
    void add(const LayerRule& rule, Presence presence, const std::string& stored, std::string name, Shape shape) {
        if (presence == Presence::never || (presence == Presence::optional && find(stored) == stored_.end())) {
            return;
        }
        const bool is_vector = shape.size() == 1;
        Origin origin{.layout = is_vector && rule.layout == Layout::transposed ? Layout::copied : rule.layout,
                      .head_size = rule.head_size};
        const Shape stored_shape = origin.layout == Layout::transposed ? shape : Shape(shape.rbegin(), shape.rend());
        for (std::uint32_t expert = 0; expert < std::max(rule.experts, 1U); ++expert) {
            origin.parts.push_back(take(fmt::format(fmt::runtime(stored), expert), stored_shape));
            const StoredTensor& part = origin.parts.back();
            if (part.type() != origin.parts.front().type()) {
                part.refuse(fmt::format("it is {}, but the first expert is {}", part.dtype, origin.parts.front().dtype),
                            "save the model with one dtype");
            }
        }
        origin.type = &origin.parts.front().type();
        if (rule.experts != 0) {
            shape.push_back(rule.experts);
        }
        map_.tensors.push_back(
            {std::move(name), std::move(shape), is_vector || rule.as_f32 ? &blocks::F32::type : origin.type});
        map_.origins.push_back(std::move(origin));
    }

    const Folder& folder_;
    const Architecture& architecture_;
    StoredTensors stored_;
    TensorMap map_;
};

}  // namespace

TensorMap map_tensors(const Folder& folder, const Architecture& architecture, const Blueprint& model,
                      StoredTensors stored) {
    Mapper mapper(folder, architecture, std::move(stored));
    for (const ComputedTensor& tensor : model.computed) {
        mapper.add_computed(tensor);
    }
    for (const LayerRule& rule : model.outer_layers) {
        mapper.add_layer(rule, "", "");
    }
    for (std::uint32_t block = 0; block < model.blocks; ++block) {
        for (const LayerRule& rule : model.block_layers) {
            mapper.add_layer(rule, fmt::format("{}{}.", architecture.block_prefix, block),
                             fmt::format("blk.{}.", block));
        }
    }
    return mapper.finish();
}

}  // namespace quantlane::checkpoint
