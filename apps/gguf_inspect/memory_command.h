#pragma once

#include <string>

#include "apps/common/program.h"
#include "lib/memory/cache_size.h"

namespace quantlane {

struct MemoryOptions {
    std::string file;
    CacheSettings cache;  // A context of 0 stands for the model's own. The types come from the names below.
    std::string cache_type = "F16";
    std::string key_type;
    std::string value_type;
    bool json = false;
};

Verdict run_memory(const MemoryOptions& options);

}  // namespace quantlane
