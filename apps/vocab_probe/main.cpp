#include "apps/common/command_line.h"
#include "apps/vocab_probe/probe.h"
#include "apps/vocab_probe/summary_report.h"

namespace quantlane {
namespace {

using Options = std::vector<CLI::Option*>;

// CLI11 reads "{}" as no value.
CLI::Option* add_text(CLI::App& app, const std::string& name, std::optional<std::string>& text,
                      const std::string& description) {
    const auto store = [&text](const CLI::results_t& values) {
        text = values.front();
        return true;
    };
    return app.add_option(name, store, description)->type_name("TEXT");
}

// CLI11's own rule for this would crowd the help.
void allow_one_of(Options options) {
    std::erase_if(options, [](const CLI::Option* option) { return option->count() == 0; });
    if (options.size() > 1) {
        throw UsageError("command line", options[0]->get_name() + " cannot go with " + options[1]->get_name(),
                         "give one of the two");
    }
}

void require_with(const Options& options, bool present, std::string_view needed) {
    for (const CLI::Option* option : options) {
        if (!present && option->count() > 0) {
            throw UsageError("command line", option->get_name() + " needs " + std::string(needed),
                             "see vocab_probe --help");
        }
    }
}

std::string version_details() {
    return "\nUnicode " + unicode_versions();
}

Verdict parse_and_probe(int argc, const char* const* argv) {
    CLI::App app("Shows, encodes, decodes, checks and compares the vocabulary of a GGUF file.", "vocab_probe");
    ProbeOptions options;
    app.add_option("FILE", options.file, "A GGUF file, or any shard of a model; - reads standard input")->required();
    std::vector<std::string> ids;
    CLI::Option* id_list = app.add_option("ID", ids, "Ids to decode, as in 7, 10-19 or [1, 2]; - reads standard input");
    const Options jobs({
        id_list,
        add_text(app, "--encode", options.encode, "Tokenize this text"),
        add_text(app, "--encode-file", options.encode_file, "Tokenize a file; - is standard input")->type_name("FILE"),
        add_text(app, "--find", options.find, "List the tokens that hold this text"),
        app.add_flag("--dump", options.dump, "List every token"),
        app.add_flag("--check", options.check, "Look for faults in the vocabulary"),
        add_text(app, "--compare", options.compare, "Say whether another model shares it")->type_name("OTHER"),
    });

    CLI::Option* no_bos = app.add_flag("--no-bos", options.no_bos, "Add no special token around the text");
    CLI::Option* add_special = app.add_flag("--add-special", options.add_special, "Add EOS even where BOS is not due");
    CLI::Option* no_parse =
        app.add_flag("--no-parse-special", options.no_parse_special, "Read <s> and the like as text");

    CLI::Option* ids_only = app.add_flag("--ids", options.ids_only, "Print only the ids");
    CLI::Option* text_only = app.add_flag("--text", options.text_only, "Print only the decoded bytes");
    CLI::Option* tsv = app.add_flag("--tsv", options.tsv, "Print the tokens as tab-separated values");
    CLI::Option* stream = app.add_flag("--stream", options.stream, "Show what a server would emit after each token");
    CLI::Option* special = app.add_flag("--special", options.special, "Keep control tokens in the text");
    CLI::Option* clean =
        app.add_flag("--clean", options.clean, "Tidy spaces in the text, as llama.cpp's detokenizer does");
    CLI::Option* json = app.add_flag("--json", options.json, "Print the report as JSON");

    if (!parse_command_line(app, argc, argv, &version_details)) {
        return Verdict::fine;
    }
    // Not by its count, to which "[]" adds nothing.
    if (std::ranges::count(app.parse_order(), id_list) > 0) {
        options.ids = id_list->results();
    }
    for (const Options& rivals :
         {jobs, {no_bos, add_special}, {ids_only, text_only, tsv, stream}, {json, text_only, tsv}, {clean, stream}}) {
        allow_one_of(rivals);
    }
    require_with({no_bos, add_special, no_parse}, options.encodes(), "--encode or --encode-file");
    require_with({text_only, stream, special, clean}, options.has_sequence(), "ids, --encode or --encode-file");
    require_with({ids_only, tsv}, options.has_tokens(), "ids, --encode, --encode-file, --find or --dump");
    return probe(options);
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) {
    return quantlane::run_checker([&] { return quantlane::parse_and_probe(argc, argv); });
}
