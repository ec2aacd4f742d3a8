#include "lib/plan/survey.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "formats/error.h"
#include "formats/gguf/keys.h"

namespace quantlane {
namespace {

const Source& checked_model(const Source& source) {
    if (source.tensors().empty()) {
        throw Error(source.path().string(), "holds no tensors", "give a model, not a vocabulary-only file");
    }
    if (source.metadata().get<std::string>(keys::kind_of_file) == "imatrix") {
        throw Error(source.path().string(), "is an imatrix, not a model",
                    "give the model as the input, and this file to --imatrix");
    }
    return source;
}

// Tensors outside the blocks come first, then the blocks in numeric order. Names break ties.
std::vector<std::size_t> output_order(const std::vector<TensorInfo>& tensors, bool as_stored) {
    std::vector<std::size_t> order(tensors.size());
    std::iota(order.begin(), order.end(), 0);
    if (!as_stored) {
        std::vector<std::optional<std::uint64_t>> blocks(tensors.size());
        std::ranges::transform(tensors, blocks.begin(), block_of, &TensorInfo::name);
        std::ranges::sort(order, {}, [&](std::size_t i) { return std::tie(blocks[i], tensors[i].name); });
    }
    return order;
}

std::vector<SurveyedTensor> remaining_tensors(const Source& source, const Pruning& pruning, bool as_stored) {
    std::vector<SurveyedTensor> tensors;
    tensors.reserve(source.tensors().size());
    for (const std::size_t index : output_order(source.tensors(), as_stored)) {
        TensorInfo input = source.tensors()[index];
        if (auto name = pruning.new_name(input.name)) {
            input.name = std::move(*name);
            const Role role = role_of(input.name);
            tensors.push_back({index, std::move(input), role});
        }
    }
    return tensors;
}

std::vector<Architecture::NameAndRole> roles_of(const std::vector<SurveyedTensor>& tensors) {
    std::vector<Architecture::NameAndRole> roles;
    roles.reserve(tensors.size());
    for (const SurveyedTensor& tensor : tensors) {
        roles.emplace_back(tensor.input.name, tensor.role);
    }
    return roles;
}

// `tensors` are in the source's order.
std::vector<std::size_t> count_by_shard(const Source& source, const std::vector<SurveyedTensor>& tensors) {
    std::vector<std::size_t> counts;
    std::size_t source_end = 0;
    auto first = tensors.begin();
    for (const std::size_t size : source.shard_sizes()) {
        source_end += size;
        const auto end = std::ranges::lower_bound(tensors, source_end, {}, &SurveyedTensor::source_index);
        counts.push_back(static_cast<std::size_t>(end - first));
        first = end;
    }
    return counts;
}

}  // namespace

Survey::Survey(const Source& model, PlanOptions given)
    : source(&checked_model(model)),
      options(std::move(given)),
      overrides(as_metadata(options.key_overrides)),
      pruning(model, options.pruned_blocks),
      entries(model, options),
      tensors(remaining_tensors(model, pruning, options.keep_split)),
      architecture(model.metadata(), overrides, roles_of(tensors)),
      diffusion(DiffusionRules::for_model(architecture.name, model.tensors())),
      notices(model.notices()) {
    Demands demands(options, architecture.tied);
    for (SurveyedTensor& tensor : tensors) {
        tensor.reason_to_keep = diffusion ? diffusion->reason_to_spare(tensor.input) : reason_to_keep(tensor.input);
        tensor.demand = demands.on(tensor.input, tensor.reason_to_keep.has_value());
        if (!tensor.reason_to_keep || tensor.demand) {
            tensor.importance = entries.importance_of(model.tensors()[tensor.source_index], tensor.role);
        }
    }
    if (options.keep_split) {
        kept_shards = count_by_shard(model, tensors);
    }
    for (const std::vector<std::string>& lines : {demands.review(), pruning.notices(), entries.review()}) {
        notices.insert(notices.end(), lines.begin(), lines.end());
    }
}

}  // namespace quantlane
