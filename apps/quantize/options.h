#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/budget/budget.h"
#include "lib/model/chunks.h"
#include "lib/pipeline/pipeline.h"
#include "lib/plan/plan.h"

namespace quantlane {

// The I/N of --shard.
struct ShardChoice {
    std::size_t index = 0;  // From 0, although the user counts from 1.
    std::size_t count = 1;
};

struct Options {
    std::filesystem::path input;
    std::optional<std::filesystem::path> output;  // Only with one preset, and never with out_dir.
    std::optional<std::filesystem::path> out_dir;
    std::optional<std::filesystem::path> report;

    // Distinct, in the order given. Empty if the recipe, the file of --like or the budget is to name the preset.
    std::vector<const Preset*> presets;

    // In llama-quantize's form of the command: the preset as that program spells it in its default name.
    std::optional<std::string> positional_preset;

    // The imatrix is the merger of all that these three give.
    std::optional<std::filesystem::path> imatrix;
    std::vector<std::filesystem::path> merged_imatrices;  // Only beside one of the other two.
    std::optional<std::filesystem::path> calibration_text;
    model::Chunking chunking;
    bool no_feedback = false;
    std::optional<std::filesystem::path> save_imatrix;

    std::optional<Budget> budget;
    std::string budget_label;  // For the output's name, such as "fit-12G".

    std::optional<std::filesystem::path> recipe;
    std::optional<std::filesystem::path> like;
    std::optional<std::filesystem::path> save_recipe;
    bool saves_recipe_unasked = false;
    std::vector<std::filesystem::path> rule_files;
    PlanOptions plan;  // Without the imatrix and the recipe, which Planning reads.

    // At most one of these two and plan.keep_split is set. `shard` may go with any, or stand alone.
    std::optional<std::uint64_t> split_max_size;
    std::optional<std::size_t> split_count;
    std::optional<ShardChoice> shard;

    PipelineOptions pipeline;
    std::optional<std::uint64_t> max_buffer_bytes;
    bool automatic_backend = true;  // `pipeline.gpu_required` is set for --backend cuda.
    int device = 0;
    bool force = false;
    bool dry_run = false;
    bool json = false;
    bool quiet = false;

    // The file that stands for the imatrix, if the run has one.
    [[nodiscard]] std::optional<std::filesystem::path> importance_file() const {
        return imatrix ? imatrix : calibration_text;
    }

    // Whether the run ends with --save-imatrix.
    [[nodiscard]] bool wants_no_model() const { return presets.empty() && !recipe && !like && !budget; }

    // Also in a dry run, which plans for it.
    [[nodiscard]] bool feeds_back() const { return calibration_text && !no_feedback && plan.pruned_blocks.empty(); }

    [[nodiscard]] Sharding sharding() const {
        return shard ? Sharding{split_max_size, shard->count, shard->index} : Sharding{split_max_size, split_count};
    }
};

// Gives nothing after it has answered --help or --version. Throws UsageError.
std::optional<Options> parse_options(int argc, const char* const* argv);

std::string_view name_of(Effort effort);

}  // namespace quantlane
