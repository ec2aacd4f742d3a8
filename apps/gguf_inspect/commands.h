// Ties each subcommand's options to the function that runs it. It includes CLI11, so it belongs in main.cpp alone.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "apps/common/command_line.h"

namespace quantlane {

template <class Options>
struct Command {
    CLI::App& app;
    Options& options;
};

class Commands {
public:
    explicit Commands(CLI::App& app) : app_(&app) {}

    // The caller declares the options. Every command has --json, so Options has a member `json`.
    template <class Options>
    Command<Options> add(const std::string& name, const std::string& description, Verdict (*run)(const Options&)) {
        CLI::App& app = *app_->add_subcommand(name, description);
        const auto options = std::make_shared<Options>();
        app.add_flag("--json", options->json, "Print the report as JSON");
        app.callback([this, options, run] { chosen_ = [options, run] { return run(*options); }; });
        return {app, *options};
    }

    // After parsing. Empty if no subcommand was given.
    [[nodiscard]] const std::function<Verdict()>& chosen() const { return chosen_; }

private:
    CLI::App* app_;
    std::function<Verdict()> chosen_;
};

}  // namespace quantlane
