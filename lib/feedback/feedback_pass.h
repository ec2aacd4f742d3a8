// Quantizes a model from its first matrix to its last, while a text runs through it.
#pragma once

#include <filesystem>
#include <span>

#include "lib/feedback/moment.h"
#include "lib/model/transformer.h"
#include "lib/pipeline/progress.h"
#include "lib/plan/plan.h"

namespace quantlane::model {

struct FeedbackOptions {
    Effort effort = Effort::normal;
    std::filesystem::path output;                     // The blocks wait beside it.
    std::span<const std::filesystem::path> inputs{};  // The files that the run reads.
    ProgressListener listener{};
};

// Encodes those of the plan's matrices whose types take feedback, and gives the plan their blocks and any notices.
// `head_inputs` is of the same text in the source, and not damped.
void prepare_with_feedback(Plan& plan, const Transformer& model, const Chunks& chunks, const Moment& head_inputs,
                           const FeedbackOptions& options);

}  // namespace quantlane::model
