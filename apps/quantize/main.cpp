#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <vector>

#include "apps/common/program.h"
#include "apps/common/progress_bar.h"
#include "apps/quantize/options.h"
#include "apps/quantize/planning.h"
#include "apps/quantize/report.h"
#include "lib/import/open_source.h"
#include "lib/pipeline/pipeline.h"

namespace quantlane {
namespace {

Placement place(const Options& options, const Plan& plan) {
    const PipelineOptions& pipeline = options.pipeline;
    const auto open_gpu = [&] { return gpu::open_cuda_device(options.device); };
    if (pipeline.gpu_required) {
        try {
            std::unique_ptr<gpu::Device> device = open_gpu();
            std::string reason = "as asked, on " + device->name();
            return {std::move(device), std::move(reason)};
        } catch (const gpu::DeviceError& error) {
            throw UsageError("--backend cuda", error.what(), "use --backend auto; --version lists what is usable here");
        }
    }
    if (!options.automatic_backend) {
        return {nullptr, "as asked"};
    }
    return place_job(estimate_cpu_seconds(plan, pipeline.backend, pipeline.effort), pipeline.threads, open_gpu);
}

PipelineResult write_output(const Options& options, const Source& source, const Plan& plan,
                            const std::filesystem::path& path, gpu::Device* device) {
    std::vector<std::filesystem::path> inputs = source.files();
    if (options.imatrix) {
        inputs.push_back(*options.imatrix);
    }
    OutputFile output(path, plan.layout.file_bytes, inputs);

    ProgressBar bar;
    PipelineOptions pipeline = options.pipeline;
    pipeline.gpu = device;
    if (!options.quiet) {
        pipeline.listener = bar.listener();
    }
    return run_pipeline(source, plan, output, pipeline);
}

void quantize(const Options& options) {
    const auto start = std::chrono::steady_clock::now();
    const auto source = open_source(options.input);
    Planning planning(options, *source);
    const Preset& preset = *planning.presets().front();
    const Plan plan = planning.plan_for(preset);

    const Placement placement = place(options, plan);
    Report report{options, *source, plan, placement, planning.output_for(preset)};
    if (!options.dry_run) {
        report.result = write_output(options, *source, plan, report.output, placement.gpu.get());
        report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    if (options.quiet && report.result && report.result->gpu_failure) {
        fmt::print(stderr, "warning: {}\n", report.backend_reason());
    }
    if (options.json || !options.quiet) {
        std::fputs((options.json ? as_json(report) : as_text(report)).c_str(), stdout);
    }
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) {
    return quantlane::run_program([&] {
        if (const auto options = quantlane::parse_options(argc, argv)) {
            quantlane::quantize(*options);
        }
    });
}
