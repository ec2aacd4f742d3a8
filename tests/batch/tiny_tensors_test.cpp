// Short tensors share their reads and writes.
#include "quantizers/codec.h"
#include "tests/batch/batch_workspace.h"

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

    fs::remove_all(workspace / "out");
    workspace.kill_at(writes[writes.size() / 2], tiny_batch);
    CHECK(statuses_in(workspace.succeeds(tiny_batch)) == Words(2, "resumed"));
    CHECK(digests_in(workspace / "out") == expected);
}

}  // namespace
}  // namespace quantlane::test
