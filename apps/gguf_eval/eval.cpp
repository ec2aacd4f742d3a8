#include "apps/gguf_eval/eval.h"

#include <memory>

#include "apps/common/progress_bar.h"
#include "lib/import/open_source.h"

namespace quantlane {
namespace {

ScoredModel scored(const std::string& path, const model::Chunks& chunks, const model::Predictions& predictions) {
    return {path, chunks.count(), chunks.length, predictions.size(), model::perplexity_of(predictions)};
}

}  // namespace

EvalReport score_models(const EvalOptions& options) {
    std::vector<std::string> paths = options.models;
    if (options.base) {
        paths.insert(paths.begin(), *options.base);
    }
    // Whatever can be refused is refused before the first model runs. With a base, its tokens serve all.
    const model::Text text = model::read_text(options.text);
    std::vector<std::unique_ptr<Source>> sources;
    std::vector<model::Transformer> models;
    std::vector<model::Chunks> chunks;
    for (const std::string& path : paths) {
        const Source& source = *sources.emplace_back(open_source(path));
        models.emplace_back(source, model::Machine{.threads = options.threads});
        if (!options.base || chunks.empty()) {
            chunks.push_back(model::cut_into_chunks(text, source, options.chunking));
        }
    }

    ProgressBar bar;
    const ProgressListener listener = options.quiet ? ProgressListener() : bar.listener();
    EvalReport report{text.name, {}, {}, options.max_divergence};
    if (!options.base) {
        for (std::size_t index = 0; index < models.size(); ++index) {
            const auto results = model::evaluate({&models[index], 1}, chunks[index], listener);
            report.models.push_back(scored(paths[index], chunks[index], results.front()));
        }
        return report;
    }
    const std::vector<model::Predictions> results = model::evaluate(models, chunks.front(), listener);
    report.base = scored(paths.front(), chunks.front(), results.front());
    for (std::size_t index = 1; index < models.size(); ++index) {
        ScoredModel& each = report.models.emplace_back(scored(paths[index], chunks.front(), results[index]));
        const model::Difference& difference =
            each.difference.emplace(model::difference_of(results.front(), results[index]));
        if (options.max_divergence) {
            each.passes = difference.divergence.value <= *options.max_divergence;
        }
    }
    return report;
}

}  // namespace quantlane
