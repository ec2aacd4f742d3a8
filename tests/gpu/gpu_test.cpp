#include <cmath>

#include "apps/gpu_check/check.h"
#include "formats/registry.h"
#include "lib/gpu_check/type_check.h"
#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/placement.h"
#include "lib/source/gguf_source.h"
#include "tests/gpu/host_device.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/refusal.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;

bool contains(const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
}

void flip_a_bit_of_every_block(const gpu::Launch& launch) {
    const TensorType& type = tensor_types.at(launch.type);
    for (std::size_t block = 0; block < launch.count; ++block) {
        launch.blocks[block * type.block_bytes + type.block_bytes / 2] ^= std::byte{1};
    }
}

// A matrix of several jobs, experts whose ends fall inside slabs, a small matrix and a copy.
struct Job {
    explicit Job(std::uint64_t rows = 8, std::string_view preset = "Q4_0", float planted = 0) {
        Model model;
        model.add("blk.0.attn_q.weight", {768, rows}).add("blk.0.ffn_up_exps.weight", {256, rows / 8, 3}, "F16");
        model.add("blk.0.ffn_down.weight", {256, 3}, "BF16").add("blk.0.attn_norm.weight", {768});
        model.weights("blk.0.attn_q.weight")[768 + 5] = planted;
        model.weights("blk.0.ffn_down.weight")[0] = planted;
        model.write(folder / "in.gguf");
        imatrix.entries["blk.0.ffn_up_exps.weight"] = make_importances(model)["blk.0.ffn_up_exps.weight"];
        source = std::make_unique<GgufSource>(folder / "in.gguf");
        plan = make_plan(*source, preset_named(preset), {.pure = true, .imatrix = &imatrix});
    }

    // NOLINTNEXTLINE(modernize-use-nodiscard): often the file is all that matters.
    PipelineResult run(const std::string& name, PipelineOptions options) const {
        options.effort = Effort::fast;
        return write_model(*source, plan, folder / name, options);
    }

    [[nodiscard]] JobCost cost() const {
        const Output output(*source, plan, folder / "out.gguf", Effort::normal);
        return estimate_cost({&output, 1}, fastest_backend(), Effort::normal);
    }

    [[nodiscard]] bool wrote_the_cpus_file() const {
        run("cpu.gguf", {});
        return read_file(folder / "gpu.gguf") == read_file(folder / "cpu.gguf");
    }

    // With the GPU optional, the CPU takes over. With it required, nothing is left.
    void check_both_outcomes(const std::function<void(HostDevice&)>& spoil, const std::string& cause) const {
        HostDevice optional;
        spoil(optional);
        const PipelineResult result = run("gpu.gguf", {.threads = 1, .gpu = &optional});
        CHECK(contains(result.gpu_failure.value_or(""), cause));
        CHECK(wrote_the_cpus_file());

        HostDevice required;
        spoil(required);
        check_refused([&] { run("required.gguf", {.threads = 1, .gpu = &required, .gpu_required = true}); }, {cause});
        CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 3);
    }

    TempFolder folder;
    Imatrix imatrix;
    std::unique_ptr<GgufSource> source;
    Plan plan;
};

TEST_CASE("the kernels' bodies give the scalar back end's bytes for every type", "[hard-case][row-31]") {
    const TensorType type = GENERATE(from_range(tensor_types));
    HostDevice device;
    CAPTURE(type.name);
    CHECK(compare_with_cpu(device, type, Backend::scalar).empty());
    CHECK((device.encoded_blocks > 0) == can_encode(type));
    if (type.name == "Q2_K") {
        CHECK(device.searches > device.encoded_blocks);  // The cases reach the second attempt.
    }
}

TEST_CASE("a real GPU gives the CPU's bytes for every type", "[hard-case][row-31]") {
    if (gpu::usable_cuda_devices().empty()) {
        WARN("skipped: this build or machine has no usable GPU");
        return;
    }
    const auto device = gpu::open_cuda_device(std::stoi(gpu::usable_cuda_devices().front()));
    for (const TensorType& type : tensor_types) {
        CAPTURE(type.name);
        CHECK(compare_with_cpu(*device, type, Backend::scalar).empty());
    }
}

TEST_CASE("streaming writes the CPU's file, with the work of two streams in flight") {
    const Job job(2200, GENERATE("Q4_0", "BF16"));
    const int threads = GENERATE(1, 3);
    HostDevice device;
    const PipelineResult on_gpu = job.run("gpu.gguf", {.threads = threads, .gpu = &device, .gpu_required = true});
    const PipelineResult on_cpu = job.run("cpu.gguf", {});
    CHECK(job.wrote_the_cpus_file());
    CHECK(on_gpu.checksum == on_cpu.checksum);
    for (std::size_t i = 0; i < on_cpu.relative_errors.size(); ++i) {
        CHECK(std::abs(on_gpu.relative_errors[i] - on_cpu.relative_errors[i]) <= 1e-3 * on_cpu.relative_errors[i]);
    }
    CHECK(device.encoded_blocks * job.plan.preset->base->block_weights >= 2200 * 768);
    CHECK((device.overlapped || threads > 1));
}

TEST_CASE("a batch on the GPU encodes what its outputs share once, and writes the CPU's files") {
    const Job job(1200);
    const std::vector<std::string> names{"Q4_0", "Q8_0", "Q4_0", "F16", "F32"};
    std::vector<Output> outputs;
    outputs.reserve(names.size());
    for (const std::string& name : names) {
        outputs.emplace_back(*job.source, make_plan(*job.source, preset_named(name), {.pure = true}),
                             job.folder / std::to_string(outputs.size()), Effort::fast);
    }
    const auto run = [&](std::span<const Output> some, gpu::Device* device) {
        std::vector<std::uint64_t> checksums;
        for (const PipelineResult& result :
             run_pipeline(*job.source, some, {.effort = Effort::fast, .gpu = device, .gpu_required = true})) {
            REQUIRE_FALSE(result.failure);
            checksums.push_back(result.checksum);
        }
        return checksums;
    };
    HostDevice device;
    CHECK(run(outputs, &device) == run(outputs, nullptr));

    HostDevice with_repeat;
    HostDevice without;
    run(std::span(outputs).first(3), &with_repeat);
    run(std::span(outputs).first(2), &without);
    CHECK(with_repeat.encoded_blocks == without.encoded_blocks);
}

TEST_CASE("a quantized source reaches the GPU decoded, and gives the CPU's file") {
    const Job job(1200, "TQ3P");
    job.run("planes.gguf", {});
    const GgufSource planes(job.folder / "planes.gguf");
    const Plan plan = make_plan(planes, preset_named(GENERATE("F16", "Q4_0")), {.allow_requantize = true});
    HostDevice device;
    CHECK(write_model(planes, plan, job.folder / "gpu.gguf", {.gpu = &device, .gpu_required = true}).checksum ==
          write_model(planes, plan, job.folder / "cpu.gguf").checksum);
    CHECK(device.encoded_blocks * plan.preset->base->block_weights >= 1200 * 768);
}

TEST_CASE("device memory stays within the limit, with fewer threads if need be", "[hard-case][row-13]") {
    const Job job(2200);
    HostDevice device;
    device.stacks = 10 << 20;
    job.run("gpu.gguf", {.threads = 8, .gpu = &device, .gpu_required = true, .gpu_memory = 40 << 20});
    CHECK(device.allocated < 10 << 20);  // One thread's two codecs.
    CHECK(job.wrote_the_cpus_file());

    check_refused([&] { job.run("no.gguf", {.gpu = &device, .gpu_required = true, .gpu_memory = 12 << 20}); },
                  {"12 MiB", "--max-memory"});
}

TEST_CASE("a tensor of 1 GiB takes no more of the device than 256 MiB", "[hard-case][row-13]") {
    const TempFolder folder;
    Model().add("blk.0.ffn_up.weight", {16384, 32768}, "F16").write_sparse(folder / "in.gguf");
    const GgufSource source(folder / "in.gguf");
    const Plan plan = make_plan(source, preset_named("Q4_0"));
    const std::uint64_t limit = 256 << 20;

    // The stand-in is too slow to finish, but all its memory is taken before the first kernel ends.
    HostDevice device;
    device.after_encoding = [](const gpu::Launch&) { throw gpu::DeviceError("far enough"); };
    const PipelineOptions options{.threads = 1, .gpu = &device, .gpu_required = true, .gpu_memory = limit};
    check_refused([&] { write_model(source, plan, folder / "out.gguf", options); }, {"far enough"});
    CHECK(device.allocated <= limit);
}

TEST_CASE("a GPU that goes wrong never spoils a file") {
    const Job job;
    SECTION("too little free memory") {
        job.check_both_outcomes([](HostDevice& device) { device.memory = 1 << 20; }, "1 MiB are free");
    }
    SECTION("wrong bytes that pass its own round trip") {
        job.check_both_outcomes([](HostDevice& device) { device.after_encoding = flip_a_bit_of_every_block; },
                                "differ from the CPU's");
    }
    SECTION("wrong bytes in the smallest tensor only") {
        const auto spoil = [](const gpu::Launch& launch) {
            if (launch.weight_type == FloatType::bf16) {
                flip_a_bit_of_every_block(launch);
            }
        };
        job.check_both_outcomes([&](HostDevice& device) { device.after_encoding = spoil; }, "differ from the CPU's");
    }
    SECTION("a round trip that fails there only") {
        const auto spoil = [](const gpu::Launch& launch) { launch.results[0].failed = 1; };
        job.check_both_outcomes([&](HostDevice& device) { device.after_encoding = spoil; }, "passes on the CPU");
    }
    SECTION("a failure of any one call") {
        HostDevice sound;
        job.run("gpu.gguf", {.threads = 1, .gpu = &sound, .gpu_required = true});
        REQUIRE(sound.calls > 20);
        for (int call = 0; call < sound.calls; ++call) {
            CAPTURE(call);
            job.check_both_outcomes([&](HostDevice& device) { device.failing_call = call; }, "injected");
        }
    }
}

TEST_CASE("a bad weight is the input's fault on the GPU too, and is named", "[hard-case][row-1][row-6]") {
    const auto [weight, cause] = GENERATE(std::pair(NAN, "NaN"), std::pair(1e10F, "too large"));
    const Job job(8, GENERATE("Q4_K_M", "F16"), weight);
    HostDevice device;
    check_refused([&] { job.run("gpu.gguf", {.gpu = &device, .gpu_required = true}); }, {"row 1, column 5", cause});
}

TEST_CASE("auto takes the GPU only where it should be faster, and says why") {
    const auto with = [](int multiprocessors) {
        return [=] {
            auto device = std::make_unique<HostDevice>();
            device->multiprocessor_count = multiprocessors;
            return device;
        };
    };
    const auto missing = []() -> std::unique_ptr<gpu::Device> { throw gpu::DeviceError("no driver"); };

    CHECK(contains(place_job({0.7, 0.1}, 2, missing).reason, "too small"));
    CHECK(contains(place_job({16, 0.8}, 16, missing).reason, "as fast as a file can be written"));
    CHECK(place_job({100, 1}, 2, missing).reason == "GPU: no driver");
    CHECK(place_job({100, 1}, 2, missing).gpu == nullptr);
    CHECK(place_job({100, 1}, 16, with(100)).gpu != nullptr);
    CHECK(place_job({100, 2}, 16, with(100)).reason == "the job should take 2.4 s on stand-in and 6.2 s on the CPU");
    CHECK(place_job({100, 1}, 64, with(20)).gpu == nullptr);

    CHECK(Job(8, "F16").cost().encoding_seconds == 0);
    CHECK(Job(8, "Q4_0").cost().encoding_seconds > 0);
    CHECK(Job(8, "Q4_0").cost().writing_seconds < Job(8, "F16").cost().writing_seconds);

    Job copy;
    copy.run("quant.gguf", {});
    copy.source = std::make_unique<GgufSource>(copy.folder / "quant.gguf");
    copy.plan = make_plan(*copy.source, preset_named("COPY"));
    CHECK(copy.cost().encoding_seconds == 0);
}

TEST_CASE("gpu-check passes a sound device, names what a faulty one gets wrong, and leaves no file") {
    const TempFolder folder;
    const GpuCheckOptions options{true, 4096, {.layers = 1, .width = 64, .vocabulary = 8}, folder.path()};
    std::string report;
    const auto print = [&](const std::string& line) { report += line + "\n"; };
    HostDevice device;
    SECTION("sound") {
        check_gpu(device, options, print);
        CHECK(contains(report, "\nTQ3P      GPU "));
        CHECK_FALSE(contains(report, "DIFFERS"));
    }
    SECTION("faulty") {
        device.after_encoding = [](const gpu::Launch& launch) {
            if (tensor_types.at(launch.type).name == "Q5_K") {
                flip_a_bit_of_every_block(launch);
            }
        };
        check_refused([&] { check_gpu(device, options, print); }, {"stand-in", "1 check"});
        CHECK(contains(report, "its Q5_K blocks differ"));
    }
    CHECK(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace quantlane::test
