// Where a run's imatrix comes from and goes to: --imatrix, --calibrate, --merge-imatrix and --save-imatrix.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "apps/quantize/options.h"
#include "formats/imatrix.h"
#include "lib/feedback/moment.h"
#include "lib/model/chunks.h"

namespace quantlane {

struct Importance {
    std::optional<Imatrix> imatrix;
    std::optional<model::Chunks> chunks;  // The text of --calibrate.
    model::Moment head_inputs;            // Of that text, if errors are to be fed back.
};

// The files that those options read.
std::vector<std::filesystem::path> importance_inputs(const Options& options);

// Calibration is slow, so it starts only after every file is read, and `outputs` are found to be writable.
// `inputs` are all the files that the run reads. `last_check` is called just before calibration.
Importance gather_importance(const Options& options, const Source& source,
                             std::span<const std::filesystem::path> inputs,
                             std::span<const std::filesystem::path> outputs,
                             const std::function<void(const Importance&)>& last_check = {});

// The options that would give it again, with base names for paths.
std::vector<std::string> importance_settings(const Options& options, const Importance& importance);

// For a summary: "imatrix.gguf", or "calibrated on 32 chunks of 512 tokens from text.txt".
std::string describe_importance(const Options& options, const Importance& importance);

// The whole run, if the options ask for an imatrix and no model.
void save_imatrix_alone(const Options& options, const Source& source);

}  // namespace quantlane
