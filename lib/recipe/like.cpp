#include "lib/recipe/like.h"

#include <algorithm>
#include <map>

#include "formats/error.h"
#include "formats/gguf/keys.h"
#include "lib/plan/settings.h"

namespace quantlane {
namespace {

// The file type comes first: llama-quantize copies the recorded settings of its input, which are false of its output.
const Preset* stated_preset(const Metadata& metadata) {
    const auto file_type = metadata.get_count(keys::file_type);
    return file_type ? find_preset(std::to_string(*file_type)) : recorded_preset(metadata);
}

}  // namespace

const Preset& nearest_preset(std::span<const TensorInfo> tensors) {
    std::map<std::string_view, std::uint64_t> weights_by_type;
    for (const TensorInfo& tensor : tensors) {
        weights_by_type[tensor.type->name] += tensor.weights();
    }
    return *std::ranges::max_element(presets(), {},
                                     [&](const Preset& preset) { return weights_by_type[preset.base->name]; });
}

Recipe recipe_like(const Source& other) {
    if (other.tensors().empty()) {
        throw Error(other.path().string(), "holds no tensors", "give --like a model");
    }
    const Preset* stated = stated_preset(other.metadata());
    Recipe recipe{stated != nullptr ? stated : &nearest_preset(other.tensors()), {}};
    // The two differ in a file that COPY made, and its recorded settings must be able to make it again.
    recipe.stated_presets = {stated, recorded_preset(other.metadata())};
    std::erase(recipe.stated_presets, nullptr);
    const std::string origin = "--like " + other.path().filename().string();
    for (const TensorInfo& tensor : other.tensors()) {
        recipe.rules.push_back({.origin = origin, .type = tensor.type, .name = tensor.name});
    }
    return recipe;
}

}  // namespace quantlane
