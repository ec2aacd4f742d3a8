#include "lib/inspect/file_kind.h"

#include <algorithm>
#include <array>

#include "lib/source/diffusion_families.h"

namespace quantlane {
namespace {

// Some converters give these to every diffusion model.
bool is_placeholder(std::string_view architecture) {
    return architecture == "pig" || architecture == "cow";
}

}  // namespace

std::string stated_architecture(const Metadata& metadata) {
    return metadata.get<std::string>(keys::architecture).value_or("");
}

std::string diffusion_architecture(const InspectedModel& model) {
    const std::string stated = stated_architecture(model.metadata());
    const DiffusionFamily* family = diffusion_family_named(stated);
    if (stated.empty() || is_placeholder(stated)) {
        family = detect_diffusion_family(std::vector<TensorInfo>(model.tensors().begin(), model.tensors().end()));
    }
    return family == nullptr ? "" : std::string(family->name);
}

ContentKind kind_of(const InspectedModel& model) {
    const Metadata& metadata = model.metadata();
    const std::string architecture = stated_architecture(metadata);
    const auto stated_kind = metadata.get<std::string_view>(keys::kind_of_file);
    if (stated_kind == "adapter") {
        return ContentKind::lora_adapter;
    }
    if (stated_kind == "imatrix" || metadata.contains("imatrix.chunk_count")) {
        return ContentKind::importance_matrix;
    }
    if (architecture == "clip") {
        return ContentKind::projector;
    }
    if (architecture == "controlvector") {
        return ContentKind::control_vector;
    }
    if (metadata.get_count(keys::split_index) > 0U) {
        return ContentKind::later_shard;
    }
    if (is_placeholder(architecture) || !diffusion_architecture(model).empty()) {
        return ContentKind::diffusion_model;
    }
    if (model.listing().declared_tensors == 0 && declared_shards(metadata) == 1 &&
        metadata.contains("tokenizer.ggml.model")) {
        return ContentKind::vocabulary;
    }
    return architecture.empty() ? ContentKind::unknown : ContentKind::model;
}

std::string_view name_of(ContentKind kind) {
    constexpr std::array names{"model",          "diffusion model", "projector",   "LoRA adapter", "importance matrix",
                               "control vector", "vocabulary",      "later shard", "unknown"};
    return names.at(static_cast<std::size_t>(kind));
}

}  // namespace quantlane
