#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "apps/common/program.h"
#include "lib/hash/digest.h"

namespace quantlane {

struct HashOptions {
    std::vector<std::string> files;
    std::array<bool, digest_names.size()> chosen{};  // By DigestKind.
    bool all = false;
    bool no_tensors = false;
    std::optional<std::string> manifest;
    bool json = false;
};

Verdict run_hash(const HashOptions& options);

}  // namespace quantlane
