#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/edit/rewrite.h"

namespace quantlane {

struct EditOptions {
    using Pairs = std::vector<std::pair<std::string, std::string>>;

    std::filesystem::path input;
    Arrangement arrangement;

    // In the order in which they are carried out.
    std::vector<std::string> removals;
    Pairs renames;
    Pairs values;
    Pairs value_files;
    std::optional<std::filesystem::path> chat_template;

    bool in_place = false;
    bool force = false;
    bool dry_run = false;
    bool json = false;
};

void run_edit(const EditOptions& options);

}  // namespace quantlane
