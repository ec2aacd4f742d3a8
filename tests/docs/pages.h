// The Markdown pages, and the commands that they show.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace quantlane::test {

// Those in the repository's root and in docs/.
std::vector<std::filesystem::path> all_pages();

struct ShownCommand {
    std::string text;
    std::string output;  // Empty unless the command is part of a transcript.
};

// In a block of code, the lines that start with "$ " are commands, and the rest is their output. An indented or `sh`
// block without such a line is all commands. So a synopsis belongs in a `text` block.
std::vector<ShownCommand> commands_in(const std::string& markdown);

// The lines outside blocks of code.
std::vector<std::string> prose_of(const std::string& markdown);

}  // namespace quantlane::test
