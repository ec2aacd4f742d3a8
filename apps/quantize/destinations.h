// The files that a run writes: the models, and those of --save-imatrix, --save-recipe and --report.
#pragma once

#include <filesystem>
#include <span>

#include "apps/quantize/options.h"
#include "lib/pipeline/replaceable.h"

namespace quantlane {

// That of a run with a budget, which is known before its preset is.
std::filesystem::path budget_output_path(const Options& options);

// Without a shard's suffix. `is_recipes_own` says that the run has one preset, and that it is the recipe's.
std::filesystem::path output_path(const Options& options, const Preset& preset, bool is_recipes_own);

// Does nothing without --out-dir, or in a dry run.
void create_output_folder(const Options& options);

// Refuses two files of one name, also by way of a link or as a shard of one of `outputs`.
void require_distinct_names(const Options& options, std::span<const std::filesystem::path> outputs);

// A name that the user did not choose may be that of a model that cannot be made again.
Replaces replaces_for(const Options& options);

// Before slow work: refuses a recipe or a report that cannot be written, and `outputs` of which none can.
void try_destinations(const Options& options, const Source& source, std::span<const std::filesystem::path> inputs,
                      std::span<const std::filesystem::path> outputs);

}  // namespace quantlane
