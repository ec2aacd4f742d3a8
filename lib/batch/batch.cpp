#include "lib/batch/batch.h"

#include <utility>

#include "lib/batch/sha256.h"

namespace quantlane {

Batch::Batch(const Source& source, std::vector<Quant> quants, const std::function<Plan(const Preset&)>& plan_for,
             const Sharding& sharding, Effort effort)
    : source_(&source), quants_(std::move(quants)) {
    outputs_.reserve(quants_.size());  // The quants point into it.
    for (Quant& quant : quants_) {
        try {
            quant.output =
                &outputs_.emplace_back(lay_out_output(source, plan_for(*quant.preset), quant.path, sharding, effort));
        } catch (const Error& error) {
            quant.failure = error;
        }
    }
}

void Batch::run(const PipelineOptions& options) {
    std::vector<PipelineResult> results = run_pipeline(*source_, outputs_, options);
    auto result = results.begin();
    for (Quant& quant : quants_) {
        if (quant.output != nullptr) {
            quant.failure = result->failure;
            quant.result = quant.failure ? std::nullopt : std::optional(std::move(*result));
            ++result;
        }
    }
}

void Batch::digest_files(int threads) {
    std::vector<std::pair<const PlannedFile*, std::string*>> files;
    for (Quant& quant : quants_) {
        quant.sha256.resize(quant.result ? quant.output->files().size() : 0);
        for (std::size_t i = 0; i < quant.sha256.size(); ++i) {
            files.emplace_back(&quant.output->files()[i], &quant.sha256[i]);
        }
    }
    run_in_parallel(files.size(), threads, [&](Jobs& jobs) {
        while (const auto job = jobs.take()) {
            *files[*job].second = sha256_of(files[*job].first->path);
        }
    });
}

}  // namespace quantlane
