// --prune-layers: a model without some of its blocks, and with the others numbered from 0 again.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/source/source.h"

namespace quantlane {

class Pruning {
public:
    // It is an Error to remove every block.
    Pruning(const Source& source, const std::set<std::uint64_t>& blocks);

    // Nothing for a tensor of a removed block.
    [[nodiscard]] std::optional<std::string> new_name(const std::string& name) const;

    // Brings the keys that count blocks, or have a value for each, into line.
    void update(Metadata& metadata, const std::string& architecture) const;

    [[nodiscard]] const std::set<std::uint64_t>& removed() const { return removed_; }
    [[nodiscard]] std::vector<std::string> notices() const;

private:
    [[nodiscard]] std::uint32_t removed_in(std::uint64_t first, std::uint64_t end) const;
    [[nodiscard]] MetadataEntry without_removed_blocks(const MetadataEntry& array) const;

    std::set<std::uint64_t> removed_;
    std::vector<std::string> absent_;
    std::map<std::uint64_t, std::uint32_t> new_numbers_;
};

}  // namespace quantlane
