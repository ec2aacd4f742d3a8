// gguf-inspect without a subcommand.
#pragma once

#include <optional>
#include <string>

#include "apps/common/program.h"

namespace quantlane {

struct DescribeOptions {
    std::string file;
    std::optional<std::string> tensors;  // The pattern, which may be empty.
    bool metadata = false;
    std::optional<std::string> key;
    bool json = false;
};

Verdict run_describe(const DescribeOptions& options);

}  // namespace quantlane
