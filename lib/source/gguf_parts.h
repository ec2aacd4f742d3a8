// Finds and lists the files of a model: one GGUF file, or all the shards of a split one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "formats/gguf/listing.h"

namespace quantlane {

struct GgufPart {
    std::unique_ptr<InputFile> file;  // Null for a pipe.
    GgufListing listing;
};

struct GgufParts {
    std::vector<GgufPart> parts;  // In order, without the missing or misplaced ones. Never empty.
    std::vector<Error> faults;    // Of the set. Each listing has its own.
};

// `path` may be any shard. Throws only if that file cannot be opened or is not GGUF.
GgufParts list_parts(const std::filesystem::path& path, StringLists lists = StringLists::kept);

// 1 for a file that is not split.
std::uint64_t declared_shards(const Metadata& metadata);

}  // namespace quantlane
