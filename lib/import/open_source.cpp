#include "lib/import/open_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/error.h"
#include "lib/import/checkpoint_source.h"
#include "lib/import/folder.h"
#include "lib/import/safetensors_source.h"
#include "lib/source/gguf_source.h"

namespace quantlane {
namespace {

bool has_token_table(const Source& source) {
    return std::ranges::any_of(source.tensors(), [](const TensorInfo& tensor) {
        return tensor.name.ends_with("model.embed_tokens.weight") || tensor.name.ends_with("wte.weight");
    });
}

// Whoever names a language model's weights wants a file for llama.cpp, and only the whole checkpoint can give one.
std::unique_ptr<Source> open_safetensors(const std::filesystem::path& path) {
    auto source = std::make_unique<SafetensorsSource>(path);
    const checkpoint::Folder folder(path.has_parent_path() ? path.parent_path() : ".");
    if (has_token_table(*source) && folder.has("config.json")) {
        throw Error(path.string(), "holds only a language model's weights, without its settings and tokenizer",
                    fmt::format("name the folder that holds it and config.json: {}; or, to keep the tensors' names for "
                                "stable-diffusion.cpp, link the file into another folder",
                                folder.path().string()));
    }
    return source;
}

// A folder of the diffusers library may hold the same weights in several precisions, so the user chooses.
std::unique_ptr<Source> open_folder(const std::filesystem::path& path) {
    const checkpoint::Folder folder(path);
    if (folder.has("model_index.json")) {
        folder.refuse("holds a whole diffusion pipeline", "name a safetensors file in its transformer or unet folder");
    }
    for (const std::filesystem::path& name : folder.list()) {
        if (name.string().starts_with("diffusion_pytorch_model") && checkpoint::has_extension(name, ".safetensors")) {
            folder.refuse("holds a diffusion model", "name its file, such as " + (path / name).string());
        }
    }
    return std::make_unique<CheckpointSource>(path);
}

}  // namespace

std::unique_ptr<Source> open_source(const std::filesystem::path& path) {
    std::error_code left_to_the_reader;
    if (std::filesystem::is_directory(path, left_to_the_reader)) {
        return open_folder(path);
    }
    if (checkpoint::has_extension(path, ".safetensors") || checkpoint::has_extension(path, ".sft")) {
        return open_safetensors(path);
    }
    return std::make_unique<GgufSource>(path);
}

}  // namespace quantlane
