// CLI11 is slow to compile: include this in one source file of each program.
#pragma once

#include <CLI/CLI.hpp>

#include "apps/common/program.h"

namespace quantlane {

// With the subcommand, if `app` is one.
inline std::string command_of(const CLI::App& app) {
    return app.get_parent() == nullptr ? app.get_name() : command_of(*app.get_parent()) + " " + app.get_name();
}

// The program's name and what it requires, such as "quantize INPUT --type PRESET".
inline std::string usage_of(const CLI::App& app) {
    std::string usage = "the form is `" + command_of(app);
    for (const CLI::Option* option : app.get_options()) {
        if (option->get_required()) {
            usage += " " + option->get_name() + (option->get_positional() ? "" : " " + option->get_type_name());
        }
    }
    return usage + " [options]`";
}

// Adds --version and parses. Returns false if it has answered that or --help, and so nothing is left to do.
inline bool parse_command_line(CLI::App& app, int argc, const char* const* argv,
                               std::string (*version_details)() = nullptr) {
    app.set_version_flag("--version", [&app, version_details] {
        return app.get_name() + " (quantlane) " QUANTLANE_VERSION +
               (version_details == nullptr ? "" : version_details());
    });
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
