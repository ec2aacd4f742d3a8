#pragma once

#include <deque>
#include <map>
#include <string>

#include "formats/io/input_file.h"
#include "formats/safetensors.h"
#include "lib/import/folder.h"

namespace quantlane::checkpoint {

struct StoredTensor : SafetensorsEntry {
    const InputFile* file = nullptr;
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

// Opens the shards that the index names, or without an index every model*.safetensors, and adds them to `files`.
StoredTensors open_shards(Folder& folder, std::deque<InputFile>& files);

}  // namespace quantlane::checkpoint
