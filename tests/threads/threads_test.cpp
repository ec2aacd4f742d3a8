// Every job that shares work among threads. It is built for ThreadSanitizer, which fails a program that has a race.
#include "tests/batch/batch_workspace.h"
#include "tests/model/seeded.h"

namespace quantlane::test {
namespace {

const Words four_threads{"--threads", "4"};

// For the programs without that option, ctest sets OMP_NUM_THREADS.
void check_runs(const TempFolder& folder, const std::string& name, const Words& arguments) {
    const ProcessResult result = run(Words{program(name)} + arguments, {.folder = folder.path()});
    CAPTURE(name, arguments, result.err);
    CHECK(result.status == 0);
}

TEST_CASE("one output, a batch in shards, and a batch that is up to date") {
    const BatchWorkspace space;
    space.succeeds(job("Q4_K_M", four_threads), {.terminal = true});  // With the progress bar.
    const Words batch{"in.gguf",     "--type", "Q4_0,Q8_0,IQ4_XS,TQ2P", "--imatrix", "imatrix.gguf",
                      "--out-dir",   "out",    "--split-max-size",      "200K",      "--report",
                      "report.json", "--json"};
    space.succeeds(batch + four_threads);
    CHECK(statuses_in(space.succeeds(batch + four_threads)) == Words(4, "up to date"));
}

TEST_CASE("tiny tensors") {
    const Workspace space(make_tiny_tensors(1500));
    space.succeeds(four_threads + Words{"in.gguf", "--type", "Q4_0,Q8_0", "--out-dir", "out"});
    check_runs(space, "gguf-inspect", {"compare", "in.gguf", "out/in-Q4_0.gguf"});
    check_runs(space, "gguf-edit", {"out/in-Q4_0.gguf", "-o", "named.gguf", "--set", "general.name:string=new"});
}

TEST_CASE("a resumed run") {
    if (skip_without(strace)) {
        return;
    }
    const BatchWorkspace space;
    space.kill_at({"pwrite64", 24, ""}, job("Q4_0"));
    CHECK(json_of(space.succeeds(job("Q4_0", four_threads + Words{"--json"})))["reused_tensors"].count() > 0);
}

TEST_CASE("a run that fails on several threads at once") {
    Model model = batch_model();
    for (const char* name : {"blk.0.attn_q.weight", "blk.0.attn_k.weight", "blk.1.wide.weight"}) {
        model.weights(name).back() = std::numeric_limits<float>::infinity();
    }
    const ProcessResult result = Workspace(model).start(job("Q4_0", four_threads)).wait();
    CAPTURE(result.err);
    CHECK(result.status == 1);
}

TEST_CASE("checkpoints, calibration with feedback, budgets and scoring") {
    const CheckpointShape shape{.blocks = 1, .width = 256, .inner = 256};
    const ModelWorkspace space("quantize", GENERATE_COPY(make_gpt2(shape), make_llama(shape)));
    const Words calibrated =
        four_threads + Words{"model", "--calibrate", "text.txt", "--chunk-size", "32", "--chunks", "4"};
    space.succeeds(four_threads + Words{"model", "-o", "plain.gguf", "--type", "Q8_0"});
    space.succeeds(calibrated + Words{"-o", "fed.gguf", "--type", "Q4_K_M"});
    space.succeeds(calibrated + Words{"-o", "budget.gguf", "--target-bpw", "12"});
    check_runs(space, "gguf-eval", {"fed.gguf", "--base", "model", "--text", "text.txt", "--chunk-size", "32"});
}

TEST_CASE("the toolkit") {
    const ModelWorkspace space("quantize", make_llama({.width = 256, .inner = 1024}));
    space.succeeds({"model", "-o", "a.gguf", "--type", "F32"});
    space.succeeds({"model", "-o", "b.gguf", "--type", "Q8_0"});
    write_file(space / "text.txt", seeded_lines(1 << 20));
    check_runs(space, "gguf-inspect", {"check", "a.gguf"});
    check_runs(space, "gguf-inspect", {"hash", "--all", "a.gguf"});
    check_runs(space, "gguf-inspect", {"tensor", "a.gguf", "blk.0.ffn_up.weight"});
    check_runs(space, "gguf-inspect", {"compare", "a.gguf", "b.gguf"});
    check_runs(space, "gguf-edit", {"a.gguf", "-o", "part.gguf", "--split-max-tensors", "9"});
    check_runs(space, "vocab_probe", {"a.gguf", "--encode-file", "text.txt"});
}

}  // namespace
}  // namespace quantlane::test
