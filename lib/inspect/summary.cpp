#include "lib/inspect/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "lib/inspect/tensor_place.h"
#include "lib/plan/presets.h"

namespace quantlane {
namespace {

// The values of general.file_type that no preset has: upstream's, then ik_llama.cpp's.
constexpr std::array<std::pair<std::uint64_t, std::string_view>, 27> other_labels{{
    {4, "Q4_1_SOME_F16"}, {5, "Q4_2"},     {6, "Q4_3"},     {33, "Q4_0_4_4"}, {34, "Q4_0_4_8"}, {35, "Q4_0_8_8"},
    {42, "F8_E4M3"},      {135, "Q6_0"},   {136, "IQ1_BN"}, {137, "IQ2_BN"},  {138, "IQ2_K"},   {139, "IQ3_K"},
    {140, "IQ4_K"},       {141, "IQ5_K"},  {142, "IQ6_K"},  {145, "IQ4_KS"},  {146, "IQ3_KL"},  {147, "IQ2_KS"},
    {148, "IQ4_KSS"},     {149, "Q8_KV"},  {150, "IQ5_KS"}, {151, "IQ2_KT"},  {152, "IQ3_KT"},  {153, "IQ4_KT"},
    {154, "IQ3_KS"},      {155, "IQ2_KL"}, {156, "IQ1_KT"},
}};

std::optional<std::string> label_of(const Metadata& metadata) {
    const auto file_type = metadata.get_count(keys::file_type);
    if (!file_type) {
        return std::nullopt;
    }
    for (const Preset& preset : presets()) {
        if (preset.file_type == file_type) {
            return std::string(preset.name);
        }
    }
    for (const auto& [value, label] : other_labels) {
        if (value == file_type) {
            return std::string(label);
        }
    }
    return fmt::format("unknown ({})", *file_type);
}

std::vector<TypeMix> mix_by_role(const InspectedModel& model) {
    std::map<std::string, TypeMix> by_role;
    for (const InspectedTensor& tensor : model.tensors()) {
        by_role[tensor.is_vector() ? "(vectors)" : TensorPlace(tensor.name).role].add(tensor);
    }
    std::vector<TypeMix> roles;
    for (auto& [role, mix] : by_role) {
        mix.role = role;
        roles.push_back(std::move(mix));
    }
    std::ranges::stable_sort(roles, std::greater(), &TypeMix::weights);
    return roles;
}

}  // namespace

void TypeMix::add(const InspectedTensor& tensor) {
    ++tensors_by_type[tensor.type_name()];
    ++tensors;
    weights += static_cast<double>(tensor.weights());
    if (tensor.size) {
        bytes += static_cast<double>(*tensor.size);
        sized_weights += static_cast<double>(tensor.weights());
    }
}

void TypeMix::add(const TypeMix& other) {
    for (const auto& [type, count] : other.tensors_by_type) {
        tensors_by_type[type] += count;
    }
    tensors += other.tensors;
    weights += other.weights;
    bytes += other.bytes;
    sized_weights += other.sized_weights;
}

std::optional<double> TypeMix::bits_per_weight() const {
    return sized_weights > 0 ? std::optional(8 * bytes / sized_weights) : std::nullopt;
}

Summary::Summary(const InspectedModel& model)
    : kind(kind_of(model)),
      chat_template(model.metadata().contains("tokenizer.chat_template")),
      shards(declared_shards(model.metadata())),
      roles(mix_by_role(model)) {
    const Metadata& metadata = model.metadata();
    architecture = metadata.get<std::string>(keys::architecture);
    if (const std::string detected = diffusion_architecture(model); !architecture && !detected.empty()) {
        architecture = detected;
    }
    name = metadata.get<std::string>("general.name");
    label = label_of(metadata);

    const std::string prefix = kind == ContentKind::projector ? "clip.vision" : stated_architecture(metadata);
    const auto count = [&](const char* key) { return metadata.get_count(prefix + key); };
    layers = count(".block_count");
    width = count(".embedding_length");
    heads = count(".attention.head_count");
    key_heads = count(".attention.head_count_kv");
    experts = count(".expert_count");
    experts_used = count(".expert_used_count");
    context = count(".context_length");

    tokenizer = metadata.get<std::string>("tokenizer.ggml.model");
    pre_tokenizer = metadata.get<std::string>("tokenizer.ggml.pre");
    tokens = model.array_length("tokenizer.ggml.tokens");
    merges = model.array_length("tokenizer.ggml.merges");

    for (const GgufPart& part : model.parts()) {
        if (part.listing.file_size) {
            file_bytes = file_bytes.value_or(0) + *part.listing.file_size;
        }
    }
    for (const TypeMix& role : roles) {
        total.add(role);
    }
}

}  // namespace quantlane
