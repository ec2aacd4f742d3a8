#include "apps/gguf_inspect/check_command.h"
#include "apps/gguf_inspect/commands.h"
#include "apps/gguf_inspect/compare_command.h"
#include "apps/gguf_inspect/describe_command.h"
#include "apps/gguf_inspect/hash_and_memory.h"
#include "apps/gguf_inspect/tensor_command.h"

namespace quantlane {
namespace {

constexpr const char* any_shard = "A GGUF file, or any shard of a model";

// With it, a slip of the hand cannot put a report in the place of a model.
CLI::Validator ends_in(const std::string& extension) {
    return {[extension](const std::string& path) {
                return std::filesystem::path(path).extension() == extension ? "" : "the name must end in " + extension;
            },
            ""};
}

void add_describe(CLI::App& app, DescribeOptions& options) {
    app.add_option("FILE", options.file, std::string(any_shard) + "; - reads a header from standard input");
    CLI::Option* tensors = app.add_option("--tensors", "List the tensors, or those whose name holds PATTERN")
                               ->expected(0, 1)
                               ->type_name("[PATTERN]");
    CLI::Option* metadata = app.add_flag("--metadata", options.metadata, "List the keys, with long values shortened");
    app.add_option("--get", options.key, "Print one raw value")->type_name("KEY")->excludes(tensors, metadata);
    app.add_flag("--json", options.json, "Print the report as JSON");
}

void finish_describe(const CLI::App& app, DescribeOptions& options) {
    if (const CLI::Option* tensors = app.get_option("--tensors"); tensors->count() > 0) {
        options.tensors = tensors->results().back();
        // In `--tensors FILE`, the file was taken for the pattern.
        if (options.file.empty()) {
            options.file = std::exchange(*options.tensors, {});
        }
    }
    if (options.file.empty()) {
        throw UsageError("command line", "FILE is required",
                         "the form is `gguf-inspect [COMMAND] FILE [options]`; see gguf-inspect --help");
    }
}

void add_check(Commands& commands) {
    auto [app, options] = commands.add("check", "Look for faults, and say which runtimes load the file", &run_check);
    app.add_option("FILE", options.file, any_shard)->required();
}

void add_tensor(Commands& commands) {
    auto [app, options] = commands.add("tensor", "Look inside one tensor, or export it", &run_tensor);
    app.add_option("FILE", options.file, any_shard)->required();
    app.add_option("NAME", options.name, "The tensor's whole name")->required();
    add_number<std::size_t>(app, "--bins", options.bins, 1, 1024,
                            fmt::format("Bars of the histogram. Default: {}", options.bins));
    app.add_option("--values", options.values, "Print the weights at these positions, as in 0-7,768")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("LIST");
    add_number<std::uint64_t>(app, "--block", options.block, 0, UINT64_MAX,
                              "Print the fields of this block, counted from 0");
    app.add_option("-o,--npy", options.npy, "Write the decoded tensor for NumPy")
        ->check(ends_in(".npy"))
        ->type_name("FILE");
}

void add_compare(Commands& commands) {
    auto [app, options] = commands.add("compare", "List differences, and measure each tensor's error", &run_compare);
    app.add_option("A", options.a, "The source, against which errors are measured")->required();
    app.add_option("B", options.b, "The model to judge")->required();
    app.add_option("--imatrix", options.imatrix, "Weight the errors by this importance matrix")->type_name("FILE");
    add_number(app, "--max-error", options.max_error, 0.0, HUGE_VAL,
               "Exit with 1 if a tensor's relative squared error is above this, or cannot be measured")
        ->type_name("LIMIT");
    app.add_option("-o,--html", options.html, "Also write a page with a heat map and a sortable table")
        ->check(ends_in(".html"))
        ->type_name("FILE");
}

Verdict inspect(int argc, const char* const* argv) {
    CLI::App app("Describes, checks and compares GGUF files.", "gguf-inspect");
    app.require_subcommand(0, 1);
    DescribeOptions describe;
    add_describe(app, describe);
    Commands commands(app);
    add_check(commands);
    add_tensor(commands);
    add_compare(commands);
    add_hash(commands);
    add_memory(commands);

    if (!parse_command_line(app, argc, argv)) {
        return Verdict::fine;
    }
    if (!commands.chosen()) {
        finish_describe(app, describe);
        return run_describe(describe);
    }
    if (!app.parse_order().empty()) {
        throw UsageError("command line", app.parse_order().front()->get_name() + " comes before the command",
                         "the command comes first, as in `gguf-inspect check FILE --json`");
    }
    return commands.chosen()();
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) {
    return quantlane::run_checker([&] { return quantlane::inspect(argc, argv); });
}
