// `PROGRAM --generate KIND` prints a manual page or shell completions, from the program's own option definitions.
#pragma once

#include <CLI/CLI.hpp>

#include "apps/common/interface.h"
#include "apps/common/program.h"

namespace quantlane {

inline OptionSpec spec_of(const CLI::Option& option) {
    OptionSpec spec;
    spec.help = option.get_description();
    spec.group = option.get_group();
    spec.required = option.get_required();
    if (!option.nonpositional()) {
        spec.names = {option.get_name()};
        return spec;
    }
    spec.names = CLI::detail::split(option.get_name(false, true), ',');
    if (option.get_items_expected_max() > 0) {
        spec.value = option.get_type_name();
    }
    // CLI11 shows the members of a set only here, as in TEXT:{fast,normal}.
    if (const std::size_t set = spec.value.find(":{"); set != std::string::npos && spec.value.ends_with('}')) {
        spec.value.erase(0, set + 1);
        spec.choices = CLI::detail::split(spec.value.substr(1, spec.value.size() - 2), ',');
    }
    return spec;
}

inline CommandSpec spec_of(const CLI::App& app) {
    CommandSpec spec{app.get_name(), app.get_description(), app.get_footer(), {}, {}};
    for (const CLI::Option* option : app.get_options()) {
        spec.options.push_back(spec_of(*option));
    }
    for (const CLI::App* command : app.get_subcommands({})) {
        spec.subcommands.push_back(spec_of(*command));
    }
    return spec;
}

inline std::string generate(const CLI::App& app, std::string_view kind) {
    for (const auto& [name, write] : {std::pair{"man", &manual_page}, std::pair{"bash", &bash_completion},
                                      std::pair{"zsh", &zsh_completion}, std::pair{"fish", &fish_completion}}) {
        if (kind == name) {
            return write(spec_of(app));
        }
    }
    throw UsageError("--generate", "\"" + std::string(kind) + "\" is unknown", "choose man, bash, zsh or fish");
}

}  // namespace quantlane
