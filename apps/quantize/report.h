#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "apps/quantize/importance.h"
#include "apps/quantize/options.h"
#include "formats/io/output_file.h"
#include "lib/batch/batch.h"
#include "lib/pipeline/placement.h"

namespace quantlane {

using Quant = Batch::Quant;

// What a run did, or what a dry run would do.
struct Report {
    const Options& options;
    const Source& source;
    const Importance& importance;
    const std::optional<BudgetChoice>& budget_choice;
    const std::vector<Quant>& quants;
    const Placement& placement;
    double seconds = 0;

    // A batch is shown as one, even of a single preset, so that scripts need not tell the two apart.
    [[nodiscard]] bool is_batch() const { return quants.size() > 1 || options.out_dir; }

    [[nodiscard]] const TensorType& source_type(const PlannedTensor& tensor) const {
        return *source.tensors()[tensor.source_index].type;
    }
    [[nodiscard]] std::uint64_t input_bytes() const;

    // The back end that wrote the files, or would.
    [[nodiscard]] const std::string* gpu_failure() const;
    [[nodiscard]] std::string_view backend() const;
    [[nodiscard]] std::string backend_reason() const;
};

// "planned", "written", "resumed", "up to date" or "failed".
std::string_view status_of(const Quant& quant);

// The plan's, then the run's.
std::vector<std::string> notices_of(const Quant& quant);

// Of the tensors, without the header and padding.
double bits_per_weight(const Plan& plan);

// Of the tensors' relative errors. Each counts by its weights in the mean.
double mean_error(const Plan& plan, const PipelineResult& result);
double worst_error(const PipelineResult& result);

// As text, because many JSON readers round integers past 2^53.
std::string hexadecimal(std::uint64_t hash);

std::string as_text(const Report& report);
std::string as_json(const Report& report);

// What --report writes: no folders, times or machines, so it can be published.
struct TableFormat {
    FileKind kind;
    std::string (*write)(const Report& report);
};
const TableFormat& table_format_for(const std::filesystem::path& path);

}  // namespace quantlane
