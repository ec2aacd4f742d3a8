#include <algorithm>
#include <cmath>

#include "apps/common/command_line.h"
#include "apps/gguf_eval/eval.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

Verdict score(int argc, const char* const* argv) {
    EvalOptions options;
    options.threads = default_threads();
    std::string text;

    CLI::App app("Scores models on a text: perplexity, and how far each strays from a base model.", "gguf-eval");
    app.add_option("MODEL", options.models, "GGUF files, shards of them, or checkpoints")->required()->type_name("");
    app.add_option("-f,--text", text, "Plain UTF-8 text, or - for standard input")->required()->type_name("FILE");
    auto* base = app.add_option("--base", options.base, "The model that they were made from")->type_name("SOURCE");
    add_number(app, "--max-kld", options.max_divergence, 0.0, HUGE_VAL,
               "Exit with 1 if a model's mean KL divergence is above this")
        ->type_name("NATS")
        ->needs(base);
    add_number<std::size_t>(app, "--chunks", options.chunking.most, 1, 1 << 30,
                            "Score at most this many chunks. Default: all");
    add_number(app, "-c,--chunk-size", options.chunking.length, model::shortest_chunk, model::longest_chunk,
               "Tokens in a chunk. Default: 512");
    add_number(app, "--threads", options.threads, 1, 1024, "Never changes the result. Default: one for each CPU");
    app.add_flag("--json", options.json, "Print the report as JSON");
    app.add_flag("-q,--quiet", options.quiet, "Show no progress bar");
    if (!parse_command_line(app, argc, argv)) {
        return Verdict::fine;
    }

    options.text = text;
    const EvalReport report = score_models(options);
    print_text(options.json ? as_json(report) : as_text(report));
    const bool passed =
        std::ranges::all_of(report.models, [](const ScoredModel& each) { return each.passes.value_or(true); });
    return passed ? Verdict::fine : Verdict::fault;
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) {
    return quantlane::run_checker([&] { return quantlane::score(argc, argv); });
}
