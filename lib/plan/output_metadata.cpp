#include "lib/plan/output_metadata.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "formats/gguf/alignment.h"
#include "formats/gguf/type_ids.h"
#include "lib/plan/settings.h"

namespace quantlane {
namespace {

// As llama-quantize does, puts the key last even if it exists. Without a value, only removes it.
template <class T>
void renew(Metadata& metadata, std::string_view key, const std::optional<T>& value) {
    metadata.erase(key);
    if (value) {
        metadata.set(key, *value);
    }
}

template <class T>
std::optional<T> only_if(bool condition, T value) {
    return condition ? std::optional<T>(std::move(value)) : std::nullopt;
}

// Folders would make the output depend on where its inputs lay. A recorded path may come from Windows.
std::string base_name(const std::string& path) {
    return path.substr(path.find_last_of("/\\") + 1);
}

void describe_imatrix(Metadata& metadata, const Imatrix& imatrix, std::size_t entries) {
    const std::string dataset = imatrix.datasets.empty() ? "" : base_name(imatrix.datasets.front());
    renew(metadata, "quantize.imatrix.file", std::optional(imatrix.path.filename().string()));
    renew(metadata, "quantize.imatrix.dataset", only_if(!dataset.empty(), dataset));
    renew(metadata, "quantize.imatrix.entries_count", std::optional(static_cast<std::uint32_t>(entries)));
    renew(metadata, "quantize.imatrix.chunks_count", only_if(imatrix.chunk_count > 0, imatrix.chunk_count));
}

// This program's keys describe how the source was made, and would be false of the output.
Metadata without_own_keys(const Metadata& metadata) {
    std::vector<MetadataEntry> entries;
    std::ranges::copy_if(metadata.entries(), std::back_inserter(entries),
                         [](const MetadataEntry& entry) { return !entry.key.starts_with(own_key_prefix); });
    return Metadata(std::move(entries));
}

}  // namespace

bool uses_imatrix(const Plan& plan) {
    return std::ranges::any_of(plan.tensors, [](const PlannedTensor& tensor) { return !tensor.importance.empty(); });
}

const TensorType* first_plane_type(const Plan& plan) {
    const auto found = std::ranges::find(plan.tensors, TypeKind::ternary_planes,
                                         [](const PlannedTensor& tensor) { return tensor.output.type->kind; });
    return found == plan.tensors.end() ? nullptr : found->output.type;
}

// The order of the steps gives llama-quantize's order of keys.
Metadata output_metadata(const Plan& plan, const Survey& survey) {
    Metadata metadata = without_own_keys(survey.source->metadata());

    // The specification asks for a multiple of 8, and llama.cpp for a power of two.
    if (const std::uint32_t alignment = alignment_of(metadata); alignment < 8 || !std::has_single_bit(alignment)) {
        metadata.set(keys::alignment, default_alignment);
    }
    const Preset& preset = *plan.preset;
    renew(metadata, keys::quantization_version, std::optional<std::uint32_t>(2));
    renew(metadata, keys::file_type, preset.copies ? metadata.get<std::uint32_t>(keys::file_type) : preset.file_type);
    renew(metadata, keys::tqp_version, only_if(first_plane_type(plan) != nullptr, tqp_version));
    for (const MetadataEntry& entry : survey.overrides.entries()) {
        metadata.erase(entry.key);
        metadata.set(entry);
    }
    if (uses_imatrix(plan)) {
        describe_imatrix(metadata, *survey.entries.imatrix(), survey.entries.size());
    }
    survey.pruning.update(metadata, survey.architecture.name);

    // The user's values stand, also for keys that the last two steps set.
    for (const MetadataEntry& entry : survey.overrides.entries()) {
        metadata.set(entry);
    }
    record_settings(metadata, plan, survey);
    return metadata;
}

}  // namespace quantlane
