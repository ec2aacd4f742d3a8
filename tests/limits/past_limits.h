// For each limit of docs/limits.md, a file just past it that is as costly as it can be made, and a command that meets
// it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace quantlane::test {

struct PastLimit {
    std::string what;
    std::string message;               // Part of the refusal.
    std::vector<std::string> command;  // It runs in the folder that `write` has filled.
    std::function<void(const std::filesystem::path& folder)> write;
    bool reads_far = false;  // The refusal comes only after tens of megabytes.
};

std::vector<PastLimit> files_past_limits();

}  // namespace quantlane::test
