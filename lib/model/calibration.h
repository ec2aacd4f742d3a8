#pragma once

#include <functional>

#include "formats/imatrix.h"
#include "lib/model/transformer.h"
#include "lib/pipeline/progress.h"

namespace quantlane::model {

// The mean square of each input column of every matrix, over all tokens. The head's entry is under head_name().
// The result has no path and no dataset. `see_head_inputs` is shown those of each round.
Imatrix calibrate(const Transformer& model, const Chunks& chunks, const ProgressListener& listener = {},
                  const std::function<void(ConstView)>& see_head_inputs = {});

}  // namespace quantlane::model
