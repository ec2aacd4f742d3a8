// Writes a model's tensors again, byte for byte, under other metadata or in other files.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "formats/gguf/split.h"
#include "lib/source/source.h"

namespace quantlane {

struct RewrittenFile {
    std::filesystem::path path;
    Shard contents;
};

// With neither `merge` nor `split`, the files are cut where the source's are.
struct Arrangement {
    std::optional<std::filesystem::path> output;  // Without one, the file that holds the metadata is replaced.
    bool merge = false;
    std::optional<SplitLimits> split{};
};

// Whether tensors move to other files, or later shards get new headers.
bool recuts(const Source& source, const Arrangement& arrangement);

std::vector<RewrittenFile> arrange_files(const Source& source, const Metadata& metadata,
                                         const Arrangement& arrangement);

// The files that an output may not replace.
struct Protection {
    std::vector<std::filesystem::path> inputs;
    bool all_others = true;  // Empty files apart.
};

// Refuses what rewrite() would refuse before it writes, and leaves nothing behind.
void rehearse_rewrite(std::span<const RewrittenFile> files, const Protection& protection);

// No file gets its name until all are written, read back and on the disk.
void rewrite(const Source& source, std::span<const RewrittenFile> files, const Protection& protection);

}  // namespace quantlane
