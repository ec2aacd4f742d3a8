// A program's command line as plain data, from which its manual page and its shell completions are written.
#pragma once

#include <string>
#include <vector>

namespace quantlane {

struct OptionSpec {
    std::vector<std::string> names;  // With their dashes. A positional argument has one name, and no dash.
    std::string value;               // Such as PATH. Empty for a flag or a positional argument.
    std::vector<std::string> choices;
    std::string help;
    std::string group;
    bool required = false;

    [[nodiscard]] bool is_positional() const { return !names.front().starts_with('-'); }
};

struct CommandSpec {
    std::string name;
    std::string description;
    std::string footer;
    std::vector<OptionSpec> options;
    std::vector<CommandSpec> subcommands;
};

std::string manual_page(const CommandSpec& program);
std::string bash_completion(const CommandSpec& program);
std::string zsh_completion(const CommandSpec& program);
std::string fish_completion(const CommandSpec& program);

}  // namespace quantlane
