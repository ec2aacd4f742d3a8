// CLI11 is slow to compile: include this in one source file of each program.
#pragma once

#include <CLI/CLI.hpp>
#include <span>

#include "apps/common/generate.h"
#include "apps/common/parse_between.h"
#include "apps/common/program.h"

namespace quantlane {

// With the subcommand, if `app` is one.
inline std::string command_of(const CLI::App& app) {
    return app.get_parent() == nullptr ? app.get_name() : command_of(*app.get_parent()) + " " + app.get_name();
}

// The program's name and what it requires, such as "quantize INPUT --type PRESET".
inline std::string usage_of(const CLI::App& app) {
    // Where there are subcommands, CLI11 cannot require the program's own arguments.
    const bool has_commands = !app.get_subcommands({}).empty();
    std::string usage = "the form is `" + command_of(app) + (has_commands ? " [COMMAND]" : "");
    for (const CLI::Option* option : app.get_options()) {
        if (option->get_required() || (has_commands && option->get_positional())) {
            usage += " " + option->get_name() + (option->get_positional() ? "" : " " + option->get_type_name());
        }
    }
    return usage + " [options]`";
}

// Every numeric option is declared with this, since CLI11 reads 010 as octal. `target` may be an optional.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& names, Target& target, Number least, Number most,
                        const std::string& help) {
    const auto store = [&target, least, most, name = names.substr(names.rfind(',') + 1)](const CLI::results_t& values) {
        target = parse_between(values.front(), least, most, name);
        return true;
    };
    return app.add_option(names, store, help)->type_name("N");
}

// An empty word is usually an unset shell variable. CLI11 would take it for an absent option, which opens a gate, and
// after a bare `--option=` it would take the next word.
inline void refuse_empty_values(std::span<const char* const> words) {
    std::string_view previous;
    for (const std::string_view word : words) {
        const bool is_bare = word.starts_with("--") && word.find('=') == word.size() - 1;
        if (is_bare || word.empty()) {
            throw UsageError("command line",
                             is_bare || !previous.empty()
                                 ? fmt::format("the value after {} is empty", is_bare ? word : previous)
                                 : "the first argument is empty",
                             "give a value or leave it out; if it is a shell variable, see that it is set");
        }
        previous = word;
    }
}

// Adds --version and parses. Returns false if it has answered that, --help or --generate, and so nothing is left to do.
inline bool parse_command_line(CLI::App& app, int argc, const char* const* argv,
                               std::string (*version_details)() = nullptr) {
    app.set_version_flag("--version", [&app, version_details] {
        return app.get_name() + " (quantlane) " QUANTLANE_VERSION +
               (version_details == nullptr ? "" : version_details());
    });
    refuse_empty_values({argv + std::min(argc, 1), argv + argc});
    if (argc == 3 && std::string_view(argv[1]) == "--generate") {
        print_text(generate(app, argv[2]));
        return false;
    }
    try {
        app.parse(argc, argv);
        return true;
    } catch (const CLI::Success& request) {
        app.exit(request);
        return false;
    } catch (const CLI::ParseError& error) {
        // A misspelt option also leaves a required one missing, but the spelling is what the user must hear of.
        const bool has_extras = app.remaining_size(true) > 0;
        const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
        throw UsageError("command line", has_extras ? CLI::ExtrasError(app.remaining(true)).what() : error.what(),
                         usage_of(command) + "; see " + command_of(command) + " --help");
    }
}

}  // namespace quantlane
