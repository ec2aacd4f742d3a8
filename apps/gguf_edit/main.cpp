#include "apps/common/command_line.h"
#include "apps/common/parse_size.h"
#include "apps/gguf_edit/edit.h"

namespace quantlane {
namespace {

// Each use takes one word, as it is: CLI11 would otherwise take several, and cut up a word in brackets.
CLI::Option* add_repeatable(CLI::App& app, const std::string& name, const std::string& form, const std::string& help) {
    return app.add_option(name)->description(help)->type_name(form)->take_all()->group("Keys");
}

EditOptions::Pairs pairs_of(const CLI::Option& option) {
    EditOptions::Pairs pairs;
    for (const std::string& word : option.results()) {
        const std::size_t equals = word.find('=');
        if (equals == std::string::npos) {
            throw UsageError(option.get_name(), "\"" + word + "\" has no =", "the form is " + option.get_type_name());
        }
        pairs.emplace_back(word.substr(0, equals), word.substr(equals + 1));
    }
    return pairs;
}

std::optional<std::filesystem::path> path_of(const CLI::Option& option) {
    if (option.empty()) {
        return std::nullopt;
    }
    return option.results().front();
}

void require_work(const EditOptions& options) {
    const Arrangement& arrangement = options.arrangement;
    if (options.removals.empty() && options.renames.empty() && options.values.empty() && options.value_files.empty() &&
        !options.chat_template && !arrangement.merge && !arrangement.split) {
        throw UsageError("command line", "there is nothing to do", "see gguf-edit --help for the edits");
    }
    if (!arrangement.output && (arrangement.merge || arrangement.split)) {
        throw UsageError("command line", "splitting and merging write new files", "name them with -o");
    }
    if (!arrangement.output && !options.in_place && !options.dry_run) {
        throw UsageError("command line", "no output is named", "add -o FILE, or --in-place to replace the input");
    }
}

void edit(int argc, const char* const* argv) {
    EditOptions options;
    SplitLimits limits;
    std::string input;

    CLI::App app("Edits the metadata of a GGUF model, and splits or merges it. Tensor bytes do not change.",
                 "gguf-edit");
    app.add_option("INPUT", input, "A GGUF file, or any shard of a split model")->required()->type_name("");
    auto* output = app.add_option("-o,--output")->description("The new file, or the name that shards start with");
    output->type_name("FILE");
    app.add_flag("-i,--in-place", options.in_place, "Replace the input, once the new file is complete")
        ->excludes(output);
    app.add_flag("--force", options.force, "Let the output replace an existing model");
    app.add_flag("-n,--dry-run", options.dry_run, "Report what would be done, and write nothing");
    app.add_flag("--json", options.json, "Print the report as JSON");

    const auto* removals = add_repeatable(app, "--remove", "KEY", "Remove a key, or with PREFIX* several");
    const auto* renames = add_repeatable(app, "--rename", "OLD=NEW", "Rename a key");
    const auto* values = add_repeatable(app, "--set", "KEY[:TYPE]=VALUE", "Set a key. Without TYPE it keeps its type");
    const auto* value_files = add_repeatable(app, "--set-file", "KEY[:TYPE]=FILE", "The same, from a file's text");
    auto* chat_template = app.add_option("--chat-template")->type_name("FILE")->group("Keys");
    chat_template->description("Set the chat template from a Jinja file or a tokenizer_config.json");

    auto* max_size = app.add_option("--split-max-size")->type_name("SIZE")->group("Shards");
    max_size->description("Split into files of at most this size, such as 2G or 256MiB");
    auto* max_tensors =
        add_number(app, "--split-max-tensors", limits.max_tensors, 1, INT32_MAX, "Split after this many tensors");
    max_tensors->group("Shards");
    auto* alone =
        app.add_flag("--no-tensor-first-split", limits.metadata_alone, "Put only metadata in the first shard");
    alone->group("Shards");
    app.add_flag("--merge", options.arrangement.merge, "Join the shards into one file")
        ->excludes(max_size, max_tensors, alone)
        ->group("Shards");

    if (!parse_command_line(app, argc, argv)) {
        return;
    }
    options.input = input;
    options.arrangement.output = path_of(*output);
    options.removals = removals->results();
    options.renames = pairs_of(*renames);
    options.values = pairs_of(*values);
    options.value_files = pairs_of(*value_files);
    options.chat_template = path_of(*chat_template);
    if (*max_size) {
        limits.max_bytes = parse_size(max_size->results().front(), max_size->get_name());
    }
    if (*max_size || *max_tensors || *alone) {
        options.arrangement.split = limits;
    }
    require_work(options);
    run_edit(options);
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) {
    return quantlane::run_program([&] { quantlane::edit(argc, argv); });
}
