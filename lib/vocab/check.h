#pragma once

#include <span>
#include <vector>

#include "formats/gguf/tensor_info.h"
#include "lib/vocab/vocabulary.h"

namespace quantlane::vocab {

// The vocabulary's own findings and those of a closer look, the gravest first. `tensors` are the model's, if any.
std::vector<Finding> check_vocabulary(const Vocabulary& vocabulary, std::span<const TensorInfo> tensors);

}  // namespace quantlane::vocab
