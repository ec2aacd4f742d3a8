#pragma once

#include <filesystem>
#include <memory>

#include "lib/source/source.h"

namespace quantlane {

// A folder is a Hugging Face checkpoint. A file is a GGUF model, a diffusion model's safetensors, or a shard of either.
std::unique_ptr<Source> open_source(const std::filesystem::path& path);

}  // namespace quantlane
