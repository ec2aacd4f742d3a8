#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apps/common/program.h"

namespace quantlane {

struct TensorOptions {
    std::string file;
    std::string name;
    std::size_t bins = 16;
    std::vector<std::string> values;  // Each a position, or FIRST-LAST.
    std::optional<std::uint64_t> block;
    std::optional<std::string> npy;
    bool json = false;
};

Verdict run_tensor(const TensorOptions& options);

}  // namespace quantlane
