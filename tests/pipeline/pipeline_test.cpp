#include "lib/pipeline/pipeline.h"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

#include "formats/error.h"
#include "formats/io/work_file.h"
#include "formats/registry.h"
#include "lib/pipeline/slabs.h"
#include "lib/pipeline/target.h"
#include "lib/source/gguf_source.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;

const std::string matrix = "blk.0.ffn_up.weight";

Model one_tensor(std::vector<std::uint64_t> shape) {
    Model model;
    model.add(matrix, std::move(shape));
    return model;
}

fs::path written(const Model& model, const fs::path& path) {
    model.write(path);
    return path;
}

// A model on disk, and its plan with the preset's base type throughout.
struct Job {
    Job(const Model& model, std::string_view preset, const Imatrix* imatrix = nullptr)
        : source(written(model, folder / "in.gguf")),
          plan(make_plan(source, preset_named(preset), {.pure = true, .imatrix = imatrix})) {}

    // NOLINTNEXTLINE(modernize-use-nodiscard): often the file is all that matters.
    PipelineResult run(const PipelineOptions& options = {}) const { return write_model(source, plan, output, options); }

    [[nodiscard]] TensorInfo laid_out() const {
        return Output(source, plan, output, Effort::normal).plan().tensors.front().output;
    }

    [[nodiscard]] std::string first_tensor() const {
        const TensorInfo tensor = laid_out();
        return read_file(output).substr(tensor.offset, tensor.bytes());
    }

    TempFolder folder;
    GgufSource source;
    Plan plan;
    fs::path output = folder / "out.gguf";
};

// One preset for each base type.
std::vector<std::string> preset_of_each_type() {
    std::set<std::string_view> bases;
    std::vector<std::string> names;
    for (const Preset& preset : presets()) {
        if (bases.insert(preset.base->name).second) {
            names.emplace_back(preset.name);
        }
    }
    return names;
}

Imatrix imatrix_of_matrix(const Model& model) {
    return {.path = {}, .entries = {{matrix, make_importances(model).at(matrix)}}, .datasets = {}};
}

std::string encode_at_once(const TensorType& type, std::span<const float> weights, std::span<const float> importance) {
    std::string blocks(type.bytes_for(weights.size()), '\0');
    const Slab slab{&type_named("F32"), std::as_bytes(weights), importance, importance.size(), weights.size(), 0};
    encode(type, slab, std::as_writable_bytes(std::span(blocks)), fastest_backend());
    return blocks;
}

// Lets nobody pass until enough different threads have come, or until it is plain that they will not.
class Meeting {
public:
    explicit Meeting(std::size_t expected) : expected_(expected) {}

    void attend() {
        std::unique_lock lock(mutex_);
        threads_.insert(std::this_thread::get_id());
        changed_.notify_all();
        changed_.wait_until(lock, deadline_, [&] { return threads_.size() >= expected_; });
    }
    [[nodiscard]] std::size_t attendance() const { return threads_.size(); }

private:
    std::size_t expected_;
    std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    std::set<std::thread::id> threads_;
    std::mutex mutex_;
    std::condition_variable changed_;
};

class MeetingSource final : public Source {
public:
    MeetingSource(const Source& source, Meeting& meeting) : source_(&source), meeting_(&meeting) {}

    [[nodiscard]] const fs::path& path() const override { return source_->path(); }
    [[nodiscard]] std::vector<fs::path> files() const override { return source_->files(); }
    [[nodiscard]] const Metadata& metadata() const override { return source_->metadata(); }
    [[nodiscard]] const std::vector<TensorInfo>& tensors() const override { return source_->tensors(); }
    void read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const override {
        meeting_->attend();
        source_->read(tensor, offset, bytes);
    }

private:
    const Source* source_;
    Meeting* meeting_;
};

void flip_bit(const fs::path& path, std::uint64_t offset) {
    std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
    const int byte = file.seekg(static_cast<std::streamoff>(offset)).get();
    file.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(byte ^ 1));
}

// Damages the file at the start of a stage. Returns the pipeline's error.
std::string run_with_damage(const Job& job, const std::function<void(const fs::path&)>& damage,
                            Stage stage = Stage::checking) {
    try {
        job.run({.listener = [&](const Progress& progress) {
            if (progress.stage == stage && progress.weights_done == 0) {
                damage(WorkFile::path_for(job.output, "partial"));
            }
        }});
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace

TEST_CASE("slabs cover every weight once, in whole blocks of every type", "[pipeline]") {
    for (const TensorType& type : tensor_types) {
        CHECK(type.fits(slab_weights));
    }
    const std::vector<std::uint64_t> sizes{1, slab_weights, 0, slab_weights + 1, 3 * slab_weights - 1, 0};
    Plan plan;
    for (const std::uint64_t size : sizes) {
        plan.tensors.emplace_back().output.shape = {size};
    }
    const Slabs slabs(plan);
    std::vector<std::uint64_t> covered(sizes.size());
    for (std::size_t i = 0; i < slabs.size(); ++i) {
        const SlabRange range = slabs[i];
        CHECK(range.first_weight == covered[range.tensor]);
        CHECK(range.first_weight % slab_weights == 0);
        covered[range.tensor] += range.weights;
    }
    CHECK(covered == sizes);
    CHECK(slabs.size() == 7);
}

TEST_CASE("slabs that end inside rows give the bytes of one call, and the error of the whole tensor", "[pipeline]") {
    Model model = one_tensor({768, 400});
    const std::vector<float>& weights = model.weights(matrix);
    const Imatrix imatrix = imatrix_of_matrix(model);
    const std::vector<float>& importance = imatrix.entries.at(matrix);
    const Job job(model, "Q4_K_M", &imatrix);
    const PipelineResult result = job.run({.threads = 3});

    const TensorType& type = type_named("Q4_K");
    const std::string blocks = job.first_tensor();
    CHECK((blocks == encode_at_once(type, weights, importance)));

    std::vector<float> decoded(weights.size());
    decode(type, std::as_bytes(std::span(blocks)), decoded, Backend::scalar);
    double error = 0;
    double source = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        error += importance[i % 768] * std::pow(decoded[i] - weights[i], 2);
        source += importance[i % 768] * std::pow(weights[i], 2);
    }
    CHECK(std::abs(result.relative_errors.at(0) / (error / source) - 1) < 1e-4);
}

TEST_CASE("experts are cut like one matrix, and each uses its own importance", "[pipeline][hard-case][row-34]") {
    constexpr std::size_t row = 256;
    constexpr std::size_t expert = row * 8;
    constexpr std::size_t experts = 512;
    const std::string preset = GENERATE(from_range(preset_of_each_type()));
    CAPTURE(preset);
    static Model model = one_tensor({row, expert / row, experts});
    const std::span<const float> weights = model.weights(matrix);
    const Imatrix imatrix = imatrix_of_matrix(model);
    const std::span<const float> importance = imatrix.entries.at(matrix);
    const Job job(model, preset, &imatrix);

    Plan flat;
    flat.tensors.emplace_back().output.shape = {row, expert / row * experts};
    const Slabs slabs(job.plan);
    REQUIRE(slabs.size() == Slabs(flat).size());
    for (std::size_t i = 0; i < slabs.size(); ++i) {
        CHECK(slabs[i] == Slabs(flat)[i]);
    }

    job.run();
    const std::string blocks = job.first_tensor();
    const TensorType& type = *job.plan.preset->base;
    bool importance_shows = false;
    for (const std::size_t index : {1, 63, 64, 511}) {
        CAPTURE(index);
        const std::string stored = blocks.substr(type.bytes_for(index * expert), type.bytes_for(expert));
        const auto own_weights = weights.subspan(index * expert, expert);
        CHECK((stored == encode_at_once(type, own_weights, importance.subspan(index * row, row))));
        importance_shows |= stored != encode_at_once(type, own_weights, importance.first(row));
    }
    CHECK(importance_shows == type.is_quantized());
}

TEST_CASE("a matrix of 4096 by 4096 is cut into equal work for 128 threads", "[pipeline][hard-case][row-33]") {
    Plan plan;
    plan.tensors.emplace_back().output.shape = {4096, 4096};
    const Slabs slabs(plan);
    REQUIRE(slabs.size() >= 128);
    for (std::size_t i = 0; i < slabs.size(); ++i) {
        CHECK(slabs[i] == SlabRange{0, i * slab_weights, slab_weights});
    }
}

TEST_CASE("every thread works on a single tensor at once, and progress counts all of it",
          "[pipeline][hard-case][row-33]") {
    constexpr int threads = 3;
    const std::string preset = GENERATE(from_range(preset_of_each_type()));
    CAPTURE(preset);
    const Model model = one_tensor({4096, threads * slab_weights / 4096});
    const Imatrix imatrix = imatrix_of_matrix(model);
    const Job job(model, preset, &imatrix);
    Meeting meeting(threads);
    std::map<Stage, std::vector<std::uint64_t>> slabs_done;
    const auto record = [&](const Progress& now) { slabs_done[now.stage].push_back(now.weights_done / slab_weights); };
    write_model(MeetingSource(job.source, meeting), job.plan, job.output, {.threads = threads, .listener = record});

    CHECK(meeting.attendance() == threads);
    CHECK(slabs_done[Stage::encoding] == std::vector<std::uint64_t>{0, 1, 2, 3});
    CHECK(slabs_done[Stage::checking] == slabs_done[Stage::encoding]);
}

TEST_CASE("of several failures, the earliest job's is reported even if it comes last", "[pipeline]") {
    Meeting meeting(4);
    const auto fail = [&](Jobs& jobs) {
        const std::size_t job = jobs.take().value_or(0);
        meeting.attend();
        std::this_thread::sleep_for(std::chrono::milliseconds(job == 0 ? 20 : 0));
        throw std::runtime_error(std::to_string(job));
    };
    CHECK_THROWS_WITH(run_in_parallel(100, 4, fail), "0");
}

TEST_CASE("bytes that change on their way to the disk fail the run", "[pipeline]") {
    const Job job(one_tensor({slab_weights, 2}), "Q8_0");
    const TensorInfo tensor = job.laid_out();
    std::string part = "tensor " + matrix;
    std::function<void(const fs::path&)> damage;

    SECTION("the first bit of a tensor") {
        damage = [&](const fs::path& path) { flip_bit(path, tensor.offset); };
    }
    SECTION("the last byte of a tensor") {
        damage = [&](const fs::path& path) { flip_bit(path, tensor.offset + tensor.bytes() - 1); };
    }
    SECTION("two slabs that change places") {
        damage = [&](const fs::path& path) {
            std::string bytes = read_file(path);
            const std::span data = std::span(bytes).subspan(tensor.offset, tensor.bytes());
            std::rotate(data.begin(), data.begin() + std::ssize(data) / 2, data.end());
            write_file(path, bytes);
        };
    }
    SECTION("a wrong size") {
        damage = [&](const fs::path& path) { fs::resize_file(path, fs::file_size(path) + 1); };
        part = "the header";
    }
    CHECK(run_with_damage(job, damage) ==
          job.output.string() + ": " + part + " read back differently from what was written");
    CHECK_FALSE(fs::exists(job.output));
}

TEST_CASE("a header that changes on its way to the disk is noticed", "[pipeline]") {
    const std::string text = GENERATE(as<std::string>(), "GGUF", "file_type", "long text", "hash.data", matrix);
    Model model = one_tensor({256, 2});
    model.metadata.set("general.description", "long text" + std::string(2000, '.'));
    const Job job(model, "Q8_0");
    const Output output(job.source, job.plan, job.output, Effort::normal);
    Outcome outcome;
    Target target(output, output.files().front(), outcome);
    target.stage({}, /*resume=*/false, 0);
    target.write_header();
    CHECK(target.has_planned_header());

    const fs::path partial = WorkFile::path_for(job.output, "partial");
    flip_bit(partial, read_file(partial).find(text));
    CHECK_FALSE(target.has_planned_header());
}

TEST_CASE("a quantized source gives the bytes of its decoded weights", "[pipeline]") {
    const std::string stored = GENERATE("TQ3P", "TQ2P_Q4K6", "Q4_K_M", "IQ4_NL");
    const std::string wanted = GENERATE("F32", "F16", "Q5_0");
    CAPTURE(stored, wanted);
    const Job first(one_tensor({768, 200}), stored);
    first.run();
    std::vector<float> weights(std::size_t{768} * 200);
    const std::string blocks = first.first_tensor();
    decode(*first.plan.preset->base, std::as_bytes(std::span(blocks)), weights, Backend::scalar);

    const GgufSource quantized(first.output);
    const Plan plan = make_plan(quantized, preset_named(wanted), {.pure = true, .allow_requantize = true});
    write_model(quantized, plan, first.folder / "again.gguf");
    CHECK(read_file(first.folder / "again.gguf").ends_with(encode_at_once(type_named(wanted), weights, {})));
}

TEST_CASE("a write that fails half-way is an error with the system's reason", "[pipeline][hard-case][row-14]") {
    const Job job(one_tensor({slab_weights, 4}), "Q8_0");
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const rlimit half{job.plan.layout.file_bytes / 2, usual.rlim_max};
    const auto usual_handler = std::signal(SIGXFSZ, SIG_IGN);
    const std::string message = run_with_damage(
        job, [&](const fs::path&) { setrlimit(RLIMIT_FSIZE, &half); }, Stage::encoding);
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, usual_handler);

    CHECK(message == job.output.string() + ": cannot write the output: File too large");
    CHECK_FALSE(fs::exists(job.output));
}

TEST_CASE("one changed weight or key changes the checksum", "[pipeline]") {
    Model model = one_tensor({256, 4});
    std::set<std::uint64_t> checksums{Job(model, "F32").run().checksum};
    model.weights(matrix).back() += 1;
    checksums.insert(Job(model, "F32").run().checksum);
    model.metadata.set("general.name", "changed");
    checksums.insert(Job(model, "F32").run().checksum);
    CHECK(checksums.size() == 3);
}

}  // namespace quantlane::test
