// An option's value is completed from its choices. Where it has none, and for other words, file names are offered.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>

#include "apps/common/interface.h"
#include "formats/registry.h"
#include "lib/plan/presets.h"

namespace quantlane {
namespace {

std::vector<std::string> choices_for(const OptionSpec& option) {
    std::vector<std::string> choices = option.choices;
    if (option.value == "PRESETS") {
        for (const Preset& preset : presets()) {
            choices.emplace_back(preset.name);
        }
    } else if (option.value == "TYPE") {
        for (const TensorType& type : tensor_types) {
            choices.emplace_back(type.name);
        }
    }
    return choices;
}

std::vector<OptionSpec> named_options(const CommandSpec& command) {
    std::vector<OptionSpec> options = command.options;
    std::erase_if(options, [](const OptionSpec& option) { return option.is_positional(); });
    return options;
}

std::vector<std::string> subcommand_names(const CommandSpec& program) {
    std::vector<std::string> names;
    names.reserve(program.subcommands.size());
    for (const CommandSpec& command : program.subcommands) {
        names.push_back(command.name);
    }
    return names;
}

std::string with_backslashes(std::string_view text, std::string_view special) {
    std::string result;
    for (const char letter : text) {
        result += special.find(letter) == std::string_view::npos ? "" : "\\";
        result += letter;
    }
    return result;
}

// All three shells read double quotes alike, except that fish has no use for backquotes.
std::string shell_word(std::string_view text, std::string_view special = "\\\"$`") {
    return '"' + with_backslashes(text, special) + '"';
}

// The branches for one command, in a `case` on "FIRST_WORD PREVIOUS_WORD CURRENT_WORD".
std::string bash_branches(const CommandSpec& command, std::string_view first_word) {
    std::string branches;
    std::vector<std::string> names;
    for (const OptionSpec& option : named_options(command)) {
        names.insert(names.end(), option.names.begin(), option.names.end());
        if (const std::vector<std::string> choices = choices_for(option); !choices.empty()) {
            for (const std::string& name : option.names) {
                branches +=
                    fmt::format("        {}' {} '*) words='{}' ;;\n", first_word, name, fmt::join(choices, " "));
            }
        }
    }
    return branches + fmt::format("        {}' '*' -'*) words='{}' ;;\n", first_word, fmt::join(names, " "));
}

std::string zsh_arguments(const CommandSpec& command) {
    std::string call = "_arguments";
    for (const OptionSpec& option : named_options(command)) {
        const std::vector<std::string> choices = choices_for(option);
        const std::string action = choices.empty() ? "_files" : fmt::format("({})", fmt::join(choices, " "));
        const std::string value =
            option.value.empty() ? "" : fmt::format(":{}:{}", with_backslashes(option.value, ":"), action);
        for (const std::string& name : option.names) {
            call +=
                " \\\n    " + shell_word(fmt::format("*{}[{}]{}", name, with_backslashes(option.help, "[]"), value));
        }
    }
    if (!command.subcommands.empty()) {
        call += fmt::format(" \\\n    '1: :{{compadd {}; _files}}'", fmt::join(subcommand_names(command), " "));
    }
    return call + " \\\n    '*:file:_files'\n";
}

std::string fish_word(std::string_view text) {
    return shell_word(text, "\\\"$");
}

std::string fish_lines(const std::string& start, const CommandSpec& command) {
    std::string lines;
    for (const OptionSpec& option : named_options(command)) {
        lines += start;
        for (const std::string& name : option.names) {
            lines += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
        }
        const std::vector<std::string> choices = choices_for(option);
        lines += option.value.empty() ? "" : " -r";
        lines += choices.empty() ? "" : fmt::format(" -f -a '{}'", fmt::join(choices, " "));
        lines += fmt::format(" -d {}\n", fish_word(option.help));
    }
    return lines;
}

}  // namespace

std::string bash_completion(const CommandSpec& program) {
    std::string branches;
    for (const CommandSpec& command : program.subcommands) {
        branches += bash_branches(command, command.name);
    }
    return fmt::format(R"(_quantlane_{0}() {{
    local words= word
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        words='{2}'
        mapfile -t COMPREPLY < <(compgen -f -- "$2")
    fi
    case "${{COMP_WORDS[1]}} $3 $2" in
{1}    esac
    for word in $words; do
        [[ ${{word,,}} != "${{2,,}}"* ]] || COMPREPLY+=("$word")
    done
}}
complete -o default -o filenames -F _quantlane_{0} {0}
)",
                       program.name, branches + bash_branches(program, "*"), fmt::join(subcommand_names(program), " "));
}

std::string zsh_completion(const CommandSpec& program) {
    std::string script = fmt::format("#compdef {}\n", program.name);
    for (const CommandSpec& command : program.subcommands) {
        script += fmt::format("if ((CURRENT > 2)) && [[ $words[2] == {} ]]; then\n{}return\nfi\n", command.name,
                              zsh_arguments(command));
    }
    return script + zsh_arguments(program);
}

std::string fish_completion(const CommandSpec& program) {
    const std::string start = "complete -c " + program.name;
    if (program.subcommands.empty()) {
        return fish_lines(start, program);
    }
    const std::string without_command =
        fmt::format("{} -n 'not __fish_seen_subcommand_from {}'", start, fmt::join(subcommand_names(program), " "));
    std::string script = fish_lines(without_command, program);
    for (const CommandSpec& command : program.subcommands) {
        script += fmt::format("{} -a {} -d {}\n", without_command, command.name, fish_word(command.description));
        script += fish_lines(fmt::format("{} -n '__fish_seen_subcommand_from {}'", start, command.name), command);
    }
    return script;
}

}  // namespace quantlane
