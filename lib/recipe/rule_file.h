// The text files that hold rules. A byte-order mark, CRLF, blank lines and comments after # mean nothing.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lib/plan/type_rules.h"

namespace quantlane {

struct RuleLine {
    std::string place;  // FILE:LINE
    std::string text;   // Trimmed, and not empty.
};

// The file may be a pipe.
std::vector<RuleLine> read_rule_lines(const std::filesystem::path& path);

// An Error if the file has too many.
void require_few_patterns(std::size_t count, const std::filesystem::path& path);

// --tensor-type-file: PATTERN=TYPE words.
std::vector<TypeRule> read_type_rules(const std::filesystem::path& path);

}  // namespace quantlane
