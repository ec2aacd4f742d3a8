// What a job will write, settled before any matrix is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/gguf/writer.h"
#include "lib/plan/plan_options.h"
#include "lib/plan/presets.h"
#include "lib/source/source.h"

namespace quantlane {

// Why a tensor does not have the type that the preset wanted for it.
struct Fallback {
    const TensorType* wanted = nullptr;
    std::string cause;  // Such as "rows of 896 are not a multiple of 256". Many tensors share one.
};

struct PreparedBlocks;

struct PlannedTensor {
    std::size_t source_index = 0;

    // Name, shape, type, size and offset in the output. With the source's type the bytes are copied. Otherwise the
    // source is F32, F16, BF16 or of a block type. Under pruning, the name may differ from the source's.
    TensorInfo output;

    std::string reason;  // The rule that chose this type, or the one that the fallback wanted. Safe to print.
    std::optional<Fallback> fallback{};

    // Empty, or a row length of values for each matrix of the tensor. Points into the Imatrix.
    std::span<const float> importance{};

    // Where the imatrix has nothing: null, or one row length of values for the whole tensor.
    std::shared_ptr<const std::vector<float>> estimated_importance{};

    bool kept = false;  // One of those that presets never convert, with the source's type.

    // Null, or the tensor's bytes, if a step before the pipeline has encoded it.
    std::shared_ptr<const PreparedBlocks> prepared{};

    // Whether the pipeline has to encode it, given its type in the source.
    [[nodiscard]] bool needs_encoder(const TensorType& stored) const {
        return prepared == nullptr && *output.type != stored;
    }
};

struct Plan {
    const Preset* preset = nullptr;
    Metadata metadata;
    std::vector<PlannedTensor> tensors;  // In output order.
    GgufLayout layout;                   // The header's bytes and the file's size.
    std::vector<std::string> notices;    // For the user, a line each. Safe to print.

    // Under keep_split: how many of `tensors`, in order, go to each shard. A count may be 0. Otherwise empty.
    std::vector<std::size_t> kept_shards;
};

// Without the header and padding.
std::uint64_t tensor_bytes(const Plan& plan);

struct Survey;
class ImportanceEstimator;

// Plans any number of presets for one source. What does not depend on the preset is worked out once, and the plans
// share their importances. Every fault that does not depend on the weights' values is an Error here.
class Planner {
public:
    Planner(const Source& source, PlanOptions options);
    Planner(const Planner&) = delete;
    Planner& operator=(const Planner&) = delete;
    ~Planner();

    Plan plan(const Preset& preset);

private:
    std::unique_ptr<const Survey> survey_;
    std::unique_ptr<ImportanceEstimator> estimator_;
};

Plan make_plan(const Source& source, const Preset& preset, const PlanOptions& options = {});

}  // namespace quantlane
