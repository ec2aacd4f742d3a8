#include "apps/quantize/budgeting.h"

#include "apps/common/progress_bar.h"

namespace quantlane {

void try_budget(const Budget& budget, const Options& options, const Source& source, PlanOptions plan,
                const Importance& importance) {
    // It allows the types that the text's imatrix will, and takes as much room in the header.
    Imatrix stand_in;
    stand_in.path = options.calibration_text.value_or("");
    stand_in.datasets = {stand_in.path.filename().string()};
    stand_in.chunk_count = 1;
    if (importance.imatrix) {
        stand_in.path = importance.imatrix->path;
        stand_in.datasets.insert(stand_in.datasets.begin(), importance.imatrix->datasets.begin(),
                                 importance.imatrix->datasets.end());
    }
    for (const TensorInfo& tensor : source.tensors()) {
        if (!reason_to_keep(tensor)) {
            stand_in.entries[tensor.name].assign(tensor.row_length() * tensor.extent(2), 1);
        }
    }
    plan.imatrix = &stand_in;
    const BudgetPlanner trial(source, plan, budget, options.sharding());
}

BudgetChoice choose_within_budget(const Budget& budget, const Options& options, const Source& source,
                                  const PlanOptions& plan, const Importance& importance) {
    const BudgetPlanner planner(source, plan, budget, options.sharding());
    Sensitivities measured;
    if (importance.chunks) {
        const model::Transformer transformer(source, {.threads = options.pipeline.threads});
        ProgressBar bar;
        measured = options.feeds_back()
                       ? measure_sensitivities_with_feedback(transformer, *importance.chunks, importance.head_inputs,
                                                             options.quiet ? ProgressListener() : bar.listener())
                       : measure_sensitivities(transformer, *importance.chunks);
    }
    return planner.choose(measured, options.pipeline.threads);
}

}  // namespace quantlane
