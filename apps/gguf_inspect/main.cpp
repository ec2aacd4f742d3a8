#include "apps/gguf_inspect/commands.h"

namespace quantlane {
namespace {

Verdict inspect(int argc, const char* const* argv) {
    CLI::App app("Describes, checks and compares GGUF files.", "gguf-inspect");
    app.require_subcommand(0, 1);
    Commands commands(app);

    if (!parse_command_line(app, argc, argv)) {
        return Verdict::fine;
    }
    if (!commands.chosen()) {
        throw UsageError("command line", "no command is given", "see gguf-inspect --help");
    }
    return commands.chosen()();
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) {
    return quantlane::run_checker([&] { return quantlane::inspect(argc, argv); });
}
