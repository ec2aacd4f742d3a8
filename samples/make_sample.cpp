// Writes a random F16 model, so that the demo and the benchmarks need no download.
#include <fmt/format.h>

#include <string>

#include "apps/common/command_line.h"
#include "apps/common/progress_bar.h"
#include "formats/io/output_file.h"
#include "lib/pipeline/pipeline.h"
#include "samples/sample_model.h"

namespace quantlane {
namespace {

void write_imatrix(const Imatrix& imatrix, const std::string& path) {
    const std::string bytes = imatrix_as_gguf(imatrix);
    OutputFile output(path, bytes.size(), {});
    output.write(0, std::as_bytes(std::span(bytes)));
    output.commit();
}

void make_sample(int argc, const char* const* argv) {
    std::string path;
    std::string imatrix_path;
    SampleOptions options;
    CLI::App app("Writes a llama-shaped F16 model with random weights.", "make_sample");
    app.option_defaults()->always_capture_default();
    app.add_option("OUTPUT", path, "The GGUF file to write")->required();
    app.add_option("--layers", options.layers, "Transformer blocks")->check(CLI::Range(1, 512));
    app.add_option("--width", options.width, "The row length")->check(CLI::Range(1, 1 << 16));
    app.add_option("--vocabulary", options.vocabulary, "Rows of the embedding")->check(CLI::Range(1, 1 << 24));
    app.add_option("--imatrix", imatrix_path, "Also write a made-up imatrix here, for the presets that need one");
    app.add_option("--seed", options.seed, "The same seed gives the same file");
    if (!parse_command_line(app, argc, argv)) {
        return;
    }
    if (options.width % SampleModel::head_width != 0) {
        throw UsageError(fmt::format("--width {}", options.width), "does not divide into attention heads",
                         fmt::format("choose a multiple of {}", SampleModel::head_width));
    }

    const SampleModel model(options);
    if (!imatrix_path.empty()) {
        write_imatrix(model.made_up_imatrix(), imatrix_path);
    }
    ProgressBar bar;
    write_model(model, make_plan(model, preset_named("F16")), path, {.listener = bar.listener()});
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) {
    return quantlane::run_program([&] { quantlane::make_sample(argc, argv); });
}
