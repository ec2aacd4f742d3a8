#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "apps/common/program.h"
#include "apps/common/progress_bar.h"
#include "apps/quantize/destinations.h"
#include "apps/quantize/options.h"
#include "apps/quantize/planning.h"
#include "apps/quantize/preset_arguments.h"
#include "apps/quantize/report.h"
#include "formats/io/text_file.h"
#include "lib/batch/batch.h"
#include "lib/import/open_source.h"
#include "lib/recipe/recipe.h"

namespace quantlane {
namespace {

namespace fs = std::filesystem;

// Slabs have a fixed size, so working memory is capped by way of the threads.
Options within_buffer_limit(Options options) {
    constexpr std::uint64_t bytes_per_thread = 16 << 20;
    if (options.max_buffer_bytes) {
        options.pipeline.threads = static_cast<int>(
            std::clamp<std::uint64_t>(*options.max_buffer_bytes / bytes_per_thread, 1, options.pipeline.threads));
    }
    return options;
}

Batch plan_batch(const Options& options, const Source& source, Planning& planning) {
    std::vector<Quant> quants;
    for (const Preset* preset : planning.presets()) {
        quants.push_back({preset, planning.output_for(*preset)});
    }
    return {source, std::move(quants), [&](const Preset& preset) { return planning.plan_for(preset); },
            options.sharding(), options.pipeline.effort};
}

Placement place_as_asked(const Options& options) {
    if (!options.pipeline.gpu_required) {
        return {nullptr, "as asked"};
    }
    try {
        std::unique_ptr<gpu::Device> device = gpu::open_cuda_device(options.device);
        std::string reason = "as asked, on " + device->name();
        return {std::move(device), std::move(reason)};
    } catch (const gpu::DeviceError& error) {
        throw UsageError("--backend cuda", error.what(), "use --backend auto; --version lists what is usable here");
    }
}

Placement place_by_cost(const Options& options, std::span<const Output> outputs) {
    const PipelineOptions& pipeline = options.pipeline;
    return place_job(estimate_cost(outputs, pipeline.backend, pipeline.effort), pipeline.threads,
                     [&] { return gpu::open_cuda_device(options.device); });
}

// A lone output is always written, as llama-quantize does. Of many files, those that are finished are kept.
Reuse reuse_for(const Report& report) {
    const Options& options = report.options;
    if (options.force) {
        return Reuse::nothing;
    }
    const bool sharded = options.split_max_size || options.split_count || options.shard || options.plan.keep_split;
    return report.is_batch() || sharded ? Reuse::all_files : Reuse::unfinished_files;
}

void write_outputs(Batch& batch, const Report& report, std::vector<fs::path> inputs) {
    ProgressBar bar;
    PipelineOptions pipeline = report.options.pipeline;
    pipeline.gpu = report.placement.gpu.get();
    pipeline.reuse = reuse_for(report);
    pipeline.replaces = replaces_for(report.options);
    pipeline.other_inputs = std::move(inputs);
    if (!report.options.quiet) {
        pipeline.listener = bar.listener();
    }
    batch.run(pipeline);
}

// A fault in the source is the same for every preset, and is given once.
Verdict print_failures(const std::vector<Quant>& quants) {
    std::map<std::pair<std::string, std::string>, std::vector<std::string_view>> presets_by_failure;
    for (const Quant& quant : quants) {
        if (quant.failure) {
            presets_by_failure[{quant.failure->what(), quant.failure->remedy()}].push_back(quant.preset->name);
        }
    }
    for (const auto& [failure, presets] : presets_by_failure) {
        fmt::print(stderr, "error: {}: {}\n  {}\n", fmt::join(presets, ", "), failure.first, failure.second);
    }
    return presets_by_failure.empty() ? Verdict::fine : Verdict::fault;
}

void throw_lone_failure(const Report& report) {
    if (const std::optional<Error>& failure = report.quants.front().failure; failure && !report.is_batch()) {
        throw Error(*failure);
    }
}

Verdict quantize(const Options& options) {
    const auto start = std::chrono::steady_clock::now();
    const auto source = open_source(options.input);
    if (options.wants_no_model()) {
        save_imatrix_alone(options, *source);
        return Verdict::fine;
    }
    Placement placement = place_as_asked(options);  // Before planning, which may calibrate for minutes.
    Planning planning(options, *source);
    Batch batch = plan_batch(options, *source, planning);
    if (options.automatic_backend) {
        placement = place_by_cost(options, batch.outputs());
    }
    Report report{options, *source, planning.importance(), planning.budget_choice(), batch.quants(), placement};
    throw_lone_failure(report);

    create_output_folder(options);
    if (options.save_recipe) {
        try_recipe_destination(*options.save_recipe, planning.inputs());
    }
    std::optional<TextFile> table;
    if (options.report && options.dry_run) {
        warn(options, "a dry run writes no report");
    } else if (options.report) {
        table.emplace(*options.report, planning.inputs(), table_format_for(*options.report).kind);
    }
    if (!options.dry_run) {
        write_outputs(batch, report, planning.inputs());
        throw_lone_failure(report);
    }
    if (const Quant& first = batch.quants().front(); first.output != nullptr && !first.failure) {
        planning.save_recipe(first.output->plan());
    }
    report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

    if (options.quiet && report.gpu_failure() != nullptr) {
        fmt::print(stderr, "warning: {}\n", report.backend_reason());
    }
    if (options.json || !options.quiet) {
        print_text(options.json ? as_json(report) : as_text(report));
        std::fflush(stdout);
    }
    const Verdict verdict = print_failures(batch.quants());
    if (table && options.report) {
        batch.digest_files(options.pipeline.threads);
        table->commit(table_format_for(*options.report).write(report));
    }
    return verdict;
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) {
    return quantlane::run_checker([&] {
        const auto options = quantlane::parse_options(argc, argv);
        return options ? quantlane::quantize(quantlane::within_buffer_limit(*options)) : quantlane::Verdict::fine;
    });
}
