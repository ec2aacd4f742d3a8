#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "apps/quantize/options.h"
#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/placement.h"

namespace quantlane {

// What a run did, or what a dry run would do.
struct Report {
    const Options& options;
    const Source& source;
    const Plan& plan;
    const Placement& placement;
    std::filesystem::path output;
    std::optional<PipelineResult> result{};  // Absent from a dry run.
    double seconds = 0;

    [[nodiscard]] const TensorType& source_type(const PlannedTensor& tensor) const {
        return *source.tensors()[tensor.source_index].type;
    }
    [[nodiscard]] std::uint64_t input_bytes() const;

    // The back end that wrote the file, or would.
    [[nodiscard]] std::string_view backend() const;
    [[nodiscard]] std::string backend_reason() const;

    // Of the tensors, without the header and padding.
    [[nodiscard]] double bits_per_weight() const;
};

std::string as_text(const Report& report);
std::string as_json(const Report& report);

}  // namespace quantlane
