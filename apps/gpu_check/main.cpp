#include <cstdio>

#include "apps/common/command_line.h"
#include "apps/gpu_check/check.h"

namespace quantlane {
namespace {

void run(int argc, const char* const* argv) {
    GpuCheckOptions options;
    int device = 0;
    bool quick = false;
    std::string folder;
    CLI::App app("Compares a GPU with the CPU for every type, and measures its speed.", "gpu-check");
    add_number(app, "--device", device, 0, 1024, "Which GPU, counted from 0");
    app.add_flag("--quick", quick, "Only compare the types; measure nothing");
    add_number(app, "--layers", options.model.layers, 1U, 512U,
               "The size of the generated model. Default: 4, about 2 GB");
    app.add_option("--folder", folder, "Where that model goes for the while. Default: the temporary folder");
    if (!parse_command_line(app, argc, argv)) {
        return;
    }
    options.with_speeds = !quick;
    options.folder = folder.empty() ? std::filesystem::temp_directory_path() : std::filesystem::path(folder);
    try {
        check_gpu(*gpu::open_cuda_device(device), options, [](const std::string& line) {
            std::puts(line.c_str());
            std::fflush(stdout);
        });
    } catch (const gpu::DeviceError& error) {
        throw Error("gpu-check", error.what(), "quantize needs no GPU; docs/gpu.md says what it takes to use one");
    }
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) {
    return quantlane::run_program([&] { quantlane::run(argc, argv); });
}
