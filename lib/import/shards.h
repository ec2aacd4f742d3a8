#pragma once

#include <deque>

#include "formats/io/input_file.h"
#include "lib/import/folder.h"
#include "lib/import/stored_tensor.h"

namespace quantlane::checkpoint {

// Opens the shards that the index names, or without an index every model*.safetensors, and adds them to `files`.
StoredTensors open_shards(Folder& folder, std::deque<InputFile>& files);

}  // namespace quantlane::checkpoint
