#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/inspect/runtimes.h"

namespace quantlane {

enum class Severity : std::uint8_t { fault, warning };

struct Finding {
    Severity severity;
    std::string_view code;  // For scripts. docs/gguf-inspect.md lists them.
    std::string message;    // It starts with the file's name.
    std::optional<std::string> tensor{};
    std::optional<std::uint64_t> block{};  // The first one at fault. In a type without blocks, each weight is one.
};

struct CheckReport {
    std::vector<Finding> findings;
    std::vector<RuntimeVerdict> runtimes;
    std::uint64_t tensors_read = 0;
    std::uint64_t bytes_read = 0;

    [[nodiscard]] std::uint64_t count(Severity severity) const;
};

// The structure, the shards, llama.cpp's rules if the file is meant for it, and then every block that can be read.
CheckReport check_model(const InspectedModel& model, int threads);

}  // namespace quantlane
