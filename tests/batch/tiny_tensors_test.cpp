// Short tensors share their reads and writes.
#include "quantizers/codec.h"
#include "tests/batch/batch_workspace.h"
#include "tests/support/sanitizer.h"

namespace quantlane::test {
namespace {

constexpr int tiny_count = 1000;
const Words tiny_batch{"in.gguf", "--type", "q4_0,q8_0", "--pure", "--out-dir", "out", "--json"};

TEST_CASE("tiny tensors get their own blocks and zeros between them, on any number of threads", "[batch]") {
    const BatchWorkspace workspace(make_tiny_tensors(tiny_count));
    workspace.succeeds(tiny_batch + Words{"--threads", GENERATE("1", "3")});
    const std::string source = read_file(workspace / "in.gguf");
    const std::vector<TensorInfo> inputs = workspace.header("in.gguf").tensors;
    for (const std::string name : {"out/in-Q4_0.gguf", "out/in-Q8_0.gguf"}) {
        const std::vector<TensorInfo> outputs = workspace.header(name).tensors;
        REQUIRE(outputs.size() == inputs.size());
        const std::string file = read_file(workspace / name);
        std::string expected = file.substr(0, outputs.front().offset);
        expected.resize(file.size());
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const auto weights = std::as_bytes(std::span(source)).subspan(inputs[i].offset, inputs[i].bytes());
            encode(*outputs[i].type, {inputs[i].type, weights},
                   std::as_writable_bytes(std::span(expected)).subspan(outputs[i].offset, outputs[i].bytes()),
                   fastest_backend());
        }
        CHECK((file == expected));
    }
}

TEST_CASE("tiny tensors take few system calls, and still resume", "[batch][resume]") {
    if (skip_without(strace)) {
        return;
    }
    const BatchWorkspace workspace(make_tiny_tensors(tiny_count));
    const std::vector<SystemCall> writes = workspace.calls_of("pwrite64", tiny_batch);
    const Digests expected = digests_in(workspace / "out");
    CHECK(writes.size() < tiny_count / 4);
    CHECK(workspace.calls_of("pread64", tiny_batch + Words{"--force"}).size() < tiny_count / 4);

    for (std::size_t point = writes.size() / 2; point < writes.size() / 2 + 8; ++point) {
        fs::remove_all(workspace / "out");
        workspace.kill_at(writes[point], tiny_batch);
        const ProcessResult resumed = workspace.succeeds(tiny_batch);
        CHECK(statuses_in(resumed) == Words(2, "resumed"));
        CHECK(resumed.out.find("had not reached the disk") == std::string::npos);
        CHECK(digests_in(workspace / "out") == expected);
    }
}

TEST_CASE("tiny tensors leave no buffer behind in each shard", "[batch]") {
    if (too_large_for_sanitizer()) {
        return;
    }
    const Workspace workspace;
    Model model;
    for (int i = 0; i < 6000; ++i) {
        model.add(fmt::format("blk.0.adapter.{:04}.weight", i), {32, 32}, "F16");
    }
    model.write_sparse(workspace / "in.gguf");
    const auto peak = [&](const std::string& shards) {
        return workspace.succeeds({"in.gguf", "--type", "f32", "--out-dir", shards, "--split-count", shards})
            .peak_memory;
    };
    CHECK(peak("200") < peak("2") + (8 << 20));
}

}  // namespace
}  // namespace quantlane::test
