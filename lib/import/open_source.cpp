#include "lib/import/open_source.h"

#include <fmt/format.h>

#include "formats/error.h"
#include "lib/import/checkpoint_source.h"
#include "lib/import/folder.h"
#include "lib/source/gguf_source.h"

namespace quantlane {

std::unique_ptr<Source> open_source(const std::filesystem::path& path) {
    std::error_code left_to_the_reader;
    if (std::filesystem::is_directory(path, left_to_the_reader)) {
        return std::make_unique<CheckpointSource>(path);
    }
    if (std::filesystem::exists(path, left_to_the_reader) && checkpoint::has_extension(path, ".safetensors")) {
        throw Error(path.string(), "a safetensors file holds only weights, without the model's settings and tokenizer",
                    fmt::format("name the folder that holds it and config.json: {}",
                                path.has_parent_path() ? path.parent_path().string() : "."));
    }
    return std::make_unique<GgufSource>(path);
}

}  // namespace quantlane
