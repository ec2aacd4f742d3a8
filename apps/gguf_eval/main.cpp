#include <algorithm>
#include <cmath>

#include "apps/common/command_line.h"
#include "apps/gguf_eval/eval.h"
#include "lib/pipeline/parallel.h"
#include "lib/plan/text.h"

namespace quantlane {
namespace {

Verdict score(int argc, const char* const* argv) {
    EvalOptions options;
    options.threads = default_threads();
    std::string text;
    std::string base;
    std::string gate;
    int chunks = 0;
    int chunk_size = 0;

    // An empty value is usually an unset shell variable, and must not switch off a gate.
    const auto filled = [](const std::string& value) { return value.empty() ? "the value is empty" : ""; };
    const auto between = [](int least, int most) { return CLI::Range(least, most).description(""); };

    CLI::App app("Scores models on a text: perplexity, and how far each strays from a base model.", "gguf-eval");
    app.add_option("MODEL", options.models, "GGUF files, shards of them, or checkpoints")
        ->required()
        ->type_name("")
        ->check(filled);
    app.add_option("-f,--text", text, "Plain UTF-8 text, or - for standard input")
        ->required()
        ->type_name("FILE")
        ->check(filled);
    auto* base_option =
        app.add_option("--base", base, "The model that they were made from")->type_name("SOURCE")->check(filled);
    app.add_option("--max-kld", gate, "Exit with 1 if a model's mean KL divergence is above this")
        ->type_name("NATS")
        ->check(filled)
        ->needs(base_option);
    app.add_option("--chunks", chunks, "Score at most this many chunks. Default: all")
        ->type_name("N")
        ->check(between(1, 1 << 30));
    app.add_option("-c,--chunk-size", chunk_size, "Tokens in a chunk. Default: 512")
        ->type_name("N")
        ->check(between(model::shortest_chunk, model::longest_chunk));
    app.add_option("--threads", options.threads, "Never changes the result. Default: one for each CPU")
        ->type_name("N")
        ->check(between(1, 1024));
    app.add_flag("--json", options.json, "Print the report as JSON");
    app.add_flag("-q,--quiet", options.quiet, "Show no progress bar");
    if (!parse_command_line(app, argc, argv)) {
        return Verdict::fine;
    }

    options.text = text;
    if (!base.empty()) {
        options.base = base;
    }
    if (chunks > 0) {
        options.chunking.most = chunks;
    }
    if (chunk_size > 0) {
        options.chunking.length = chunk_size;
    }
    if (!gate.empty()) {
        const double limit = parse_number<double>(gate).value_or(-1);
        if (!std::isfinite(limit) || limit < 0) {
            throw UsageError("--max-kld", "'" + gate + "' is not a number of at least 0",
                             "write it as in --max-kld 0.05");
        }
        options.max_divergence = limit;
    }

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
