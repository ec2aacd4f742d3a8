#pragma once

#include <filesystem>
#include <memory>

#include "lib/source/source.h"

namespace quantlane {

// A folder is a Hugging Face checkpoint. A file is a GGUF model, or any shard of one.
std::unique_ptr<Source> open_source(const std::filesystem::path& path);

}  // namespace quantlane
