#include <chrono>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <vector>

#include "apps/common/program.h"
#include "apps/common/progress_bar.h"
#include "apps/quantize/options.h"
#include "apps/quantize/report.h"
#include "formats/imatrix.h"
#include "lib/import/open_source.h"
#include "lib/pipeline/output_name.h"
#include "lib/pipeline/pipeline.h"

namespace quantlane {
namespace {

PipelineResult write_output(const Options& options, const Source& source, const Plan& plan,
                            const std::filesystem::path& path) {
    std::vector<std::filesystem::path> inputs = source.files();
    if (options.imatrix) {
        inputs.push_back(*options.imatrix);
    }
    OutputFile output(path, plan.layout.file_bytes, inputs);

    ProgressBar bar;
    PipelineOptions pipeline = options.pipeline;
    if (!options.quiet) {
        pipeline.listener = bar.listener();
    }
    return run_pipeline(source, plan, output, pipeline);
}

void quantize(const Options& options) {
    const auto start = std::chrono::steady_clock::now();
    const auto source = open_source(options.input);
    const auto imatrix = options.imatrix ? std::optional(read_imatrix(*options.imatrix)) : std::nullopt;
    const Plan plan =
        make_plan(*source, *options.preset, {.pure = options.pure, .imatrix = imatrix ? &*imatrix : nullptr});

    Report report{options, *source, plan,
                  options.output ? *options.output : default_output(options.input, options.preset->name)};
    if (!options.dry_run) {
        report.result = write_output(options, *source, plan, report.output);
        report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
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
