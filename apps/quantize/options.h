#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "lib/pipeline/pipeline.h"
#include "lib/plan/presets.h"

namespace quantlane {

struct Options {
    std::filesystem::path input;
    std::optional<std::filesystem::path> output;
    std::optional<std::filesystem::path> imatrix;
    const Preset* preset = nullptr;
    PipelineOptions pipeline;
    bool automatic_backend = true;  // `pipeline.gpu_required` is set for --backend cuda.
    int device = 0;
    bool pure = false;
    bool dry_run = false;
    bool json = false;
    bool quiet = false;
};

// Gives nothing after it has answered --help or --version. Throws UsageError.
std::optional<Options> parse_options(int argc, const char* const* argv);

std::string_view name_of(Effort effort);

}  // namespace quantlane
