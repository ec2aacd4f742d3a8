// How a plan is divided among files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>

#include "lib/pipeline/output.h"

namespace quantlane {

// With none of these, and no kept shards in the plan, there is one ordinary file.
struct Sharding {
    std::optional<std::uint64_t> max_bytes{};  // Of each file, with its header.
    std::optional<std::size_t> count{};        // Shards of about one size. Beside another rule, it is only checked.
    std::optional<std::size_t> only{};         // The one shard to make, from 0. It needs `count`.
};

// The division depends on the plan alone, so machines that each make one shard agree on it.
Output lay_out_output(const Source& source, Plan plan, const std::filesystem::path& path, const Sharding& sharding,
                      Effort effort);

}  // namespace quantlane
