// Carries out plans: read, encode, check and write, a slab at a time on every thread.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/error.h"
#include "lib/pipeline/output.h"
#include "lib/pipeline/parallel.h"
#include "lib/pipeline/progress.h"
#include "lib/pipeline/replaceable.h"
#include "lib/plan/plan.h"
#include "lib/source/source.h"
#include "quantizers/codec.h"
#include "quantizers/gpu/device.h"

namespace quantlane {

// What earlier runs may contribute, once it has been verified.
enum class Reuse : std::uint8_t { nothing, unfinished_files, all_files };

struct PipelineOptions {
    int threads = default_threads();
    Backend backend = fastest_backend();
    Effort effort = Effort::normal;
    ProgressListener listener{};

    gpu::Device* gpu = nullptr;
    bool gpu_required = false;  // Otherwise the CPU takes over if the GPU fails.
    std::uint64_t gpu_memory = std::uint64_t{1} << 30;

    Reuse reuse = Reuse::unfinished_files;
    Replaces replaces = Replaces::any_model;
    std::vector<std::filesystem::path> other_inputs{};  // No output may replace these, or the source's files.
};

// Of one output. Nothing here depends on the number of threads.
struct PipelineResult {
    std::optional<Error> failure;  // With one, the other fields mean nothing.
    std::vector<std::string> notices;

    // For each tensor. The error is squared error over squared source, weighted by importance.
    std::vector<double> relative_errors;
    std::vector<std::uint64_t> tensor_hashes;

    std::vector<std::uint64_t> file_checksums;
    std::uint64_t checksum = 0;  // Their sum.
    DataHashes data_hashes;

    std::size_t reused_tensors = 0;
    bool up_to_date = true;                  // No file had to be written.
    std::optional<std::string> gpu_failure;  // Why the CPU took over.
};

// Writes all the outputs from one read of the source, and encodes what several share once. An output's files get their
// names if they all pass every check. The outputs were laid out for `options.effort`.
std::vector<PipelineResult> run_pipeline(const Source& source, std::span<const Output> outputs,
                                         const PipelineOptions& options = {});

// The same for one plan in one file. A failure is thrown.
PipelineResult write_model(const Source& source, const Plan& plan, const std::filesystem::path& path,
                           const PipelineOptions& options = {});

}  // namespace quantlane
