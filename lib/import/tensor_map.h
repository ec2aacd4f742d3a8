#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "formats/gguf/tensor_info.h"
#include "lib/import/architecture.h"
#include "lib/import/folder.h"
#include "lib/import/stored_tensor.h"

namespace quantlane::checkpoint {

// A stored tensor, or an expert's place in a stored stack.
struct Part {
    StoredTensor stored;
    std::uint64_t first_value = 0;
};

// Where a tensor's values are, and how they are arranged there.
struct Origin {
    std::vector<Part> parts{};         // One, or one for each expert.
    const TensorType* type = nullptr;  // As the parts read.
    Layout layout = Layout::copied;
    std::uint32_t head_size = 0;
    std::optional<Adjustment> adjustment{};
    std::vector<float> computed{};  // In place of parts.
};

struct TensorMap {
    std::vector<TensorInfo> tensors;
    std::vector<Origin> origins;  // One for each tensor.
};

// Refuses a stored tensor that is missing, left over, of the wrong shape, or of a dtype that cannot be read.
TensorMap map_tensors(const Folder& folder, std::string_view architecture, const Blueprint& model,
                      StoredTensors stored);

}  // namespace quantlane::checkpoint
