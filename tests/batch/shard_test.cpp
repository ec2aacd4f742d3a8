// Shards, from one run or from many, and the sample scripts.
#include "lib/source/gguf_source.h"
#include "tests/batch/batch_workspace.h"
#include "tests/support/checkpoints.h"

namespace quantlane::test {
namespace {

Words tensors_in(const fs::path& model) {
    const GgufSource source(model);
    Words tensors;
    for (std::size_t index = 0; index < source.tensors().size(); ++index) {
        const TensorInfo& tensor = source.tensors()[index];
        std::string bytes(tensor.bytes(), '\0');
        source.read(index, 0, std::as_writable_bytes(std::span(bytes)));
        tensors.push_back(fmt::format("{} {} {}", tensor.name, tensor.type->name, std::hash<std::string>()(bytes)));
    }
    return tensors;
}

ProcessResult run_sample(const Workspace& workspace, const std::string& script, const Words& arguments) {
    // GNU parallel keeps files in the home folder.
    const Words environment{"env", "QUANTIZE=" + program("quantize"), "HOME=" + workspace.path().string()};
    return run(environment + Words{samples / script} + arguments, {.folder = workspace.path()});
}

}  // namespace

TEST_CASE("shards keep the size limit, hold the unsplit tensors, and are the same made one by one", "[shards]") {
    const Model model = make_model({.rows = 16});
    const BatchWorkspace workspace(model);
    const auto shards = model.write_shards(workspace / "split", {0, 5, model.tensors.size() - 5});
    const Words rule = GENERATE(Words{"--split-max-size", "30K"}, Words{"--split-count", "4"}, Words{"--keep-split"});
    const Words common{shards[0], "--type", "q4_k_m", "--imatrix", "imatrix.gguf"};
    CAPTURE(rule);
    workspace.succeeds(common + Words{"-o", "whole.gguf"});
    workspace.succeeds(common + rule + Words{"--out-dir", "all"});
    const Digests all = digests_in(workspace / "all");
    REQUIRE(all.size() >= 3);

    Words split = tensors_in(workspace / "all" / all.begin()->first);
    Words whole = tensors_in(workspace / "whole.gguf");
    if (rule[0] == "--keep-split") {  // It keeps the source's order.
        std::ranges::sort(split);
        std::ranges::sort(whole);
    }
    CHECK(split == whole);

    Digests so_far;
    for (const auto& [name, digest] : all) {
        so_far[name] = digest;
        const std::string shard = fmt::format("{}/{}", so_far.size(), all.size());
        workspace.succeeds(common + rule + Words{"--out-dir", "each", "--shard", shard});
        CHECK(digests_in(workspace / "each") == so_far);
        CHECK((rule[0] != "--split-max-size" || fs::file_size(workspace / "all" / name) <= 30'000));
    }
    CHECK(statuses_in(workspace.succeeds(common + rule + Words{"--out-dir", "each", "--json"})) == Words{"up to date"});
}

TEST_CASE("one shard reads only its own tensors", "[shards]") {
    if (skip_without(strace)) {
        return;
    }
    Model model;
    for (int block = 0; block < 4; ++block) {
        model.add(fmt::format("blk.{}.ffn_up.weight", block), {1024, 256});
    }
    const Workspace sparse;
    model.write_sparse(sparse / "in.gguf");
    const std::uint64_t read =
        BatchWorkspace().bytes_of("pread64", "/in.gguf>", {sparse / "in.gguf", "--type", "q8_0", "--shard", "3/4"});
    CHECK(read >= model.tensors[2].bytes());
    CHECK(read < model.tensors[2].bytes() * 3 / 2);
}

TEST_CASE("a division that cannot be made is refused", "[shards]") {
    const BatchWorkspace workspace;
    workspace.refuses(job("Q8_0", {"--split-max-size", "100K"}), {"blk.1.wide.weight"});
    workspace.refuses(job("Q8_0", {"--shard", "1/500"}), {"500"});
    workspace.refuses(job("Q8_0", {"--split-max-size", "200K", "--shard", "1/7"}), {"not 7", "--shard I/3"});
    for (const char* shard : {"0/3", "4/3", "3", "1/2/3", "a/b"}) {
        workspace.refuses_usage(job("Q8_0", {"--shard", shard}), {"--shard"});
    }
}

TEST_CASE("GNU parallel makes a single run's shards", "[shards][samples]") {
    if (skip_without("/usr/bin/parallel")) {
        return;
    }
    const Workspace workspace;
    const std::string input = "it's {} $x é";
    make_llama({.width = 256, .inner = 256}).write(workspace / input);
    workspace.succeeds({input, "--type", "q4_k_m", "--split-count", "3", "--out-dir", "single"});
    const ProcessResult result =
        run_sample(workspace, "shards_parallel.sh", {"3", input, "--type", "q4_k_m", "--out-dir", "many jobs"});
    CAPTURE(result.err);
    REQUIRE(result.status == 0);
    const Digests shards = digests_in(workspace / "many jobs");
    CHECK(shards.size() == 3);
    CHECK(shards == digests_in(workspace / "single"));
    CHECK(run_sample(workspace, "shards_parallel.sh", {"3", "absent.gguf", "--type", "q4_0"}).status != 0);
}

TEST_CASE("the folder script quantizes each model once, and goes on after a bad one", "[samples]") {
    const Workspace workspace;
    const Model model = make_model();
    fs::create_directories(workspace / "my models/notes");
    write_file(workspace / "my models/bad.gguf", "<html>");
    model.write(workspace / "my models/one é.gguf");
    write_imatrix(workspace / "my models/one é.imatrix.gguf", make_importances(model));
    CHECK(model.write_shards(workspace / "my models/two", {1, model.tensors.size() - 1}).size() == 2);
    make_llama().write(workspace / "my models/three");

    const ProcessResult result = run_sample(workspace, "quantize_folder.sh", {"my models", "out", "q4_0,q8_0", "-q"});
    CHECK(result.status == 1);
    check_contains(result.out, {"3 of 4 models are complete"});
    check_contains(result.err, {"bad.gguf"});
    for (const std::string name : {"one é", "two", "three"}) {
        check_contains(read_file(workspace / "out" / name / "quants.md"),
                       {name + "-Q4_0.gguf", name + "-Q8_0.gguf", name == "one é" ? "the imatrix" : "no imatrix"});
    }
}

}  // namespace quantlane::test
