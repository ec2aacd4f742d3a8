#include "apps/gpu_check/check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <mutex>
#include <random>
#include <system_error>

#include "apps/common/units.h"
#include "formats/io/huge_pages.h"
#include "formats/io/output_file.h"
#include "formats/registry.h"
#include "lib/gpu_check/type_check.h"
#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/slabs.h"
#include "lib/source/gguf_source.h"

namespace quantlane {
namespace {

namespace fs = std::filesystem;
using Print = std::function<void(const std::string&)>;

// A name that nothing else has. The file goes when this does.
class ScratchFile {
public:
    explicit ScratchFile(const fs::path& folder)
        : path_(folder / fmt::format("gpu-check-{:08x}.gguf", std::random_device()())) {}
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile() {
        std::error_code ignored;
        fs::remove(path_, ignored);
    }

    [[nodiscard]] const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

// The least of three runs. Each writes a new file, whose removal is not timed.
template <class Job>
double seconds_for(const fs::path& folder, const Job& job) {
    double least = INFINITY;
    for (int run = 0; run < 3; ++run) {
        const ScratchFile file(folder);
        const auto start = std::chrono::steady_clock::now();
        job(file.path());
        least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return least;
}

struct Run {
    std::uint64_t checksum;
    double seconds;
};

Run convert(const Source& source, const Plan& plan, const fs::path& folder, gpu::Device* device) {
    Run run{};
    run.seconds = seconds_for(folder, [&](const fs::path& path) {
        run.checksum = write_model(source, plan, path, {.gpu = device, .gpu_required = true}).checksum;
    });
    return run;
}

// The floor under any back end: the same reads and writes with nothing in between. They are large, since threads
// that take turns at small writes lose a third of the time in waking each other.
void only_read_and_write(const Source& source, const Plan& plan, const fs::path& path) {
    constexpr std::uint64_t piece_weights = 16 * slab_weights;
    std::vector<SlabRange> pieces;
    for (std::size_t tensor = 0; tensor < plan.tensors.size(); ++tensor) {
        const std::uint64_t weights = plan.tensors[tensor].output.weights();
        for (std::uint64_t first = 0; first < weights; first += piece_weights) {
            pieces.push_back({tensor, first, std::min(piece_weights, weights - first)});
        }
    }
    OutputFile output(path, plan.layout.file_bytes, {});
    std::mutex turn;  // Left to the kernel, taking turns is slower.
    run_in_parallel(pieces.size(), default_threads(), [&](Jobs& jobs) {
        HugeVector<std::byte> bytes(piece_weights * sizeof(float));
        while (const auto job = jobs.take()) {
            const SlabRange piece = pieces[*job];
            const PlannedTensor& tensor = plan.tensors[piece.tensor];
            const TensorType& from = *source.tensors()[tensor.source_index].type;
            source.read(tensor.source_index, from.bytes_for(piece.first_weight),
                        std::span(bytes).first(from.bytes_for(piece.weights)));
            const std::scoped_lock own_turn(turn);
            output.write(tensor.output.offset_of(piece.first_weight),
                         std::span(bytes).first(tensor.output.type->bytes_for(piece.weights)));
        }
    });
    output.commit();
}

int check_types(gpu::Device& device, const GpuCheckOptions& options, const Print& print) {
    int failures = 0;
    print(fmt::format("{:<9} {:>12}  against the CPU", "type", "G weights/s"));
    for (const TensorType& type : tensor_types) {
        const std::vector<std::string> differences = compare_with_cpu(device, type, fastest_backend());
        const bool timed = options.with_speeds && differences.empty() && can_encode(type);
        print(fmt::format("{:<9} {:>12}  {}", type.name,
                          timed ? fmt::format("{:.1f}", time_kernel(device, type, options.kernel_weights) / 1e9) : "",
                          differences.empty() ? "same" : fmt::format("DIFFERS in {}", fmt::join(differences, ", "))));
        failures += differences.empty() ? 0 : 1;
    }
    return failures;
}

int check_files(gpu::Device& device, const GpuCheckOptions& options, const Print& print) {
    const ScratchFile model_file(options.folder);
    const SampleModel sample(options.model);
    const Imatrix imatrix = sample.made_up_imatrix();
    write_model(sample, make_plan(sample, preset_named("F16")), model_file.path(), {});
    const GgufSource model(model_file.path());
    print(fmt::format("\nA whole F16 file of {}, with an imatrix, on {}",
                      format_bytes(fs::file_size(model_file.path())), format_plural(default_threads(), "thread")));
    int failures = 0;
    for (const std::string_view preset : {"Q4_K_M", "IQ2_XS", "TQ3P"}) {
        const Plan plan = make_plan(model, preset_named(preset), {.imatrix = &imatrix});
        const double floor =
            seconds_for(options.folder, [&](const fs::path& path) { only_read_and_write(model, plan, path); });
        const Run on_gpu = convert(model, plan, options.folder, &device);
        const Run on_cpu = convert(model, plan, options.folder, nullptr);
        print(fmt::format("{:<9} GPU {}, CPU {}, reading and writing alone {}  {}", preset,
                          format_duration(on_gpu.seconds), format_duration(on_cpu.seconds), format_duration(floor),
                          on_gpu.checksum == on_cpu.checksum ? "same" : "DIFFERS"));
        failures += on_gpu.checksum == on_cpu.checksum ? 0 : 1;
    }
    return failures;
}

}  // namespace

void check_gpu(gpu::Device& device, const GpuCheckOptions& options, const Print& print) {
    print(fmt::format("{}, {}\n", device.name(), format_plural(device.multiprocessors(), "multiprocessor")));
    int failures = check_types(device, options, print);
    if (failures == 0 && options.with_speeds) {
        failures = check_files(device, options, print);
    }
    if (failures > 0) {
        throw Error(device.name(), fmt::format("it differs from the CPU in {}", format_plural(failures, "check")),
                    "quantize with a CPU --backend, and please report the lines above");
    }
    print("\nThe GPU writes the CPU's bytes.");
}

}  // namespace quantlane
