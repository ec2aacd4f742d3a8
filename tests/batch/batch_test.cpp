// Several presets in one command, and the report.
#include <functional>

#include "lib/pipeline/provenance.h"
#include "tests/batch/batch_workspace.h"
#include "tests/support/sanitizer.h"

namespace quantlane::test {
namespace {

const Words three_presets{"in.gguf", "--type", "q4_0,q5_k_m,q8_0", "--out-dir", "out", "--json"};

std::string sha256sum(const fs::path& path) {
    return run({"sha256sum", "--zero", path}).out.substr(0, 64);
}

}  // namespace

TEST_CASE("each file of a batch of all presets equals a single run's", "[batch]") {
    const BatchWorkspace workspace(make_model({.blocks = 8, .row_length = 256}));
    const Words common{"in.gguf", "--imatrix", "imatrix.gguf", "--effort", "fast"};
    const Json batch = json_of(workspace.succeeds(common + Words{"--type", "all", "--out-dir", "a b/größe", "--json"}));
    for (const Json& output : batch["outputs"]) {
        workspace.succeeds(common + Words{"--type", std::string(output["preset"].text()), "--out-dir", "single"});
    }
    CHECK(digests_in(workspace / "single").size() > 20);
    CHECK(digests_in(workspace / "a b/größe") == digests_in(workspace / "single"));
}

TEST_CASE("a batch reads the source once", "[batch]") {
    if (skip_without(strace)) {
        return;
    }
    const BatchWorkspace workspace(Model().add("blk.0.ffn_up.weight", {1024, 512}, "F32"));
    const std::uint64_t read = workspace.bytes_of("pread64", "/in.gguf>", three_presets);
    CHECK(read >= 1024 * 512 * 4);
    CHECK(read < fs::file_size(workspace / "in.gguf") * 5 / 4);  // The header is read in a generous piece.
}

TEST_CASE("a batch whose second output fails completes the others", "[batch][hard-case][row-19]") {
    Model model = make_model();
    Words arguments{"in.gguf", "--type", "bf16,q4_0,f32", "--out-dir", "out", "--report", "quants.md"};
    std::string cause;
    SECTION("in planning") {
        arguments[2] = "bf16,iq2_xs,f32";
        cause = "needs an imatrix";
    }
    SECTION("in encoding") {
        model.weights("blk.1.ffn_up.weight")[700] = 1e10F;
        cause = "row 1, column 188";
    }
    const BatchWorkspace workspace(model);
    SECTION("in making its file") {
        fs::create_directories(workspace / "out/in-Q4_0.gguf");
        cause = "is a folder";
    }
    const ProcessResult result = workspace.start(arguments).wait();
    const std::string failed = arguments[2] == "bf16,q4_0,f32" ? "Q4_0" : "IQ2_XS";
    CHECK(result.status == 1);
    check_contains(result.err, {"error: " + failed + ": ", cause});
    check_contains(result.out, {"failed"});
    check_contains(read_file(workspace / "quants.md"), {"| " + failed + " | failed |"});

    if (fs::is_directory(workspace / "out/in-Q4_0.gguf")) {
        fs::remove(workspace / "out/in-Q4_0.gguf");
    }
    workspace.succeeds({"in.gguf", "--type", "bf16,f32", "--out-dir", "expected"});
    CHECK(digests_in(workspace / "out") == digests_in(workspace / "expected"));
}

TEST_CASE("a disk that fills under one output leaves the others, even those that share its tensors", "[batch]") {
    if (skip_without(strace)) {
        return;
    }
    const BatchWorkspace workspace;
    const std::vector<SystemCall> writes = workspace.calls_of("pwrite64", three_presets);
    Digests expected = digests_in(workspace / "out");
    fs::remove_all(workspace / "out");

    const auto write = std::find_if(writes.begin() + std::ssize(writes) / 3, writes.end(), [](const SystemCall& call) {
        return call.line.find("Q4_0.gguf.partial") != std::string::npos;
    });
    REQUIRE(write != writes.end());
    CHECK(workspace.run_with("error=ENOSPC", *write, three_presets) == 1);
    expected.erase("in-Q4_0.gguf");
    CHECK(digests_in(workspace / "out") == expected);
}

TEST_CASE("outputs that are up to date are left alone, and no others", "[batch]") {
    const BatchWorkspace workspace;
    workspace.succeeds(three_presets);
    const Digests expected = digests_in(workspace / "out");
    const Words before = workspace.listing();
    CHECK(statuses_in(workspace.succeeds(three_presets)) == Words(3, "up to date"));
    CHECK(workspace.listing() == before);
    CHECK(statuses_in(workspace.succeeds(three_presets + Words{"--force"})) == Words(3, "written"));

    const fs::path second = workspace / "out/in-Q5_K_M.gguf";
    const std::size_t size = fs::file_size(second);
    const std::vector<std::pair<std::string, std::function<void()>>> faults{
        {"", [&] { fs::remove(second); }},
        {"its data was damaged", [&] { overwrite(second, size / 2, "damage"); }},
        {"could not be read", [&] { fs::resize_file(second, size - 100); }},
        {"not the planned one", [&] { overwrite(second, read_file(second).find("llama"), "other"); }},
        {"the settings", [&] {
             workspace.succeeds({"in.gguf", "--type", "q5_k_m", "--pure", "-o", second});
         }}};
    for (const auto& [why, cause_fault] : faults) {
        cause_fault();
        const ProcessResult result = workspace.succeeds(three_presets);
        check_contains(result.out, {why});
        CHECK(statuses_in(result) == Words{"up to date", "written", "up to date"});
        CHECK(digests_in(workspace / "out") == expected);
    }
}

TEST_CASE("another program's model or shard fails the preset whose name it has, and no other", "[batch]") {
    const auto [name, more] = GENERATE(std::pair("in-Q5_K_M.gguf", Words{}),
                                       std::pair("in-Q5_K_M-00002-of-00002.gguf", Words{"--split-count", "2"}));
    const BatchWorkspace workspace;
    const fs::path other = workspace / "out" / name;
    fs::create_directory(workspace / "out");
    batch_model().write(other);
    const std::string before = read_file(other);

    const ProcessResult result = workspace.start(three_presets + more).wait();
    CHECK(result.status == 1);
    CHECK(statuses_in(result) == Words{"written", "failed", "written"});
    check_contains(result.err, {name, "--force"});
    CHECK((read_file(other) == before));
    CHECK(statuses_in(workspace.succeeds(three_presets + more + Words{"--force"})) == Words(3, "written"));
}

TEST_CASE("one changed weight outdates a batch, though the source keeps its size and time", "[batch]") {
    const BatchWorkspace workspace;
    workspace.succeeds(three_presets);
    const auto time = fs::last_write_time(workspace / "in.gguf");
    Model changed = batch_model();
    changed.weights("blk.1.ffn_up.weight")[9] = 0.5F;
    changed.write(workspace / "in.gguf");
    fs::last_write_time(workspace / "in.gguf", time);

    const ProcessResult result = workspace.succeeds(three_presets);
    CHECK(statuses_in(result) == Words(3, "written"));
    check_contains(result.out, {"the source's weights have changed"});
    const BatchWorkspace fresh(changed);
    fresh.succeeds(three_presets);
    CHECK(digests_in(workspace / "out") == digests_in(fresh / "out"));
}

TEST_CASE("the recorded hash of the source follows its contents, not its shards or the preset", "[batch]") {
    Model model = batch_model();
    const BatchWorkspace workspace;
    const auto hashes_from = [&](const std::string& input, const std::string& preset) {
        workspace.succeeds({input, "--type", preset, "-o", "out.gguf"});
        const Provenance recorded = recorded_in(workspace.header().metadata).value_or(Provenance());
        return std::pair(recorded.fingerprint.source_header, recorded.data.source);
    };
    const auto original = hashes_from("in.gguf", "q4_0");
    CHECK(hashes_from(model.write_shards(workspace / "split", {3, model.tensors.size() - 3})[0], "q8_0") == original);

    model.weights("blk.1.wide.weight").back() = 1;
    model.write(workspace / "in.gguf");
    const auto new_weight = hashes_from("in.gguf", "q4_0");
    CHECK(new_weight.first == original.first);
    CHECK(new_weight.second != original.second);

    model.metadata.set("general.name", "another");
    model.write(workspace / "in.gguf");
    const auto new_name = hashes_from("in.gguf", "q4_0");
    CHECK(new_name.first != original.first);
    CHECK(new_name.second == new_weight.second);
}

TEST_CASE("the report gives each file's size and SHA-256, and is the same for files that were kept", "[batch]") {
    const BatchWorkspace workspace;
    const Words arguments = three_presets + Words{"--split-max-size", "200K", "--report", "out/quants.JSON"};
    workspace.succeeds(arguments);
    const std::string report = read_file(workspace / "out/quants.JSON");
    std::size_t files = 0;
    double larger_error = 1;
    for (const Json& quant : Json::parse(report, "report")["quants"]) {
        CHECK(quant["mean_error"].real() < larger_error / 2);
        CHECK(quant["mean_error"].real() > 0);
        CHECK(quant["worst_error"].real() >= quant["mean_error"].real());
        larger_error = quant["mean_error"].real();
        for (const Json& file : quant["files"]) {
            const fs::path path = workspace / "out" / file["name"].text();
            CHECK(file["bytes"].count() == fs::file_size(path));
            CHECK(file["sha256"].text() == sha256sum(path));
            ++files;
        }
    }
    CHECK(files > 3);
    CHECK(files + 1 == digests_in(workspace / "out").size());

    CHECK(statuses_in(workspace.succeeds(arguments)) == Words(3, "up to date"));
    CHECK(read_file(workspace / "out/quants.JSON") == report);
}

TEST_CASE("a name stays text in the Markdown report, and no folder appears", "[batch]") {
    const BatchWorkspace workspace;
    const fs::path output = workspace / "a|<b>*\n_é_.gguf";
    workspace.succeeds(
        {"in.gguf", "--type", "q8_0", "-o", output, "--imatrix", workspace / "imatrix.gguf", "--report", "quants.md"});
    const std::string report = read_file(workspace / "quants.md");
    check_contains(report, {"\n| a&#124;&#60;b&#62;&#42;", "&#95;é&#95;.gguf | Q8_0 |", sha256sum(output)});
    CHECK(std::ranges::count(report, '\n') == 7);
    CHECK(report.find(workspace.path()) == std::string::npos);
}

TEST_CASE("the report replaces nothing but an earlier report", "[batch]") {
    const BatchWorkspace workspace;
    write_file(workspace / "README.md", "# A model card\n");
    workspace.refuses(job("Q8_0", {"--report", "README.md"}), {"README.md", "not an earlier report"});
    workspace.refuses(job("Q8_0", {"--report", "in.gguf"}), {"same file as the input"});
    workspace.refuses(job("Q8_0", {"--report", "absent/quants.md"}), {"absent", "No such file"});
    workspace.refuses_usage(job("Q8_0", {"--report", "./out.gguf"}), {"--report", "name of an output"});
}

TEST_CASE("a dry run of a batch makes no folder and no report", "[batch]") {
    const BatchWorkspace workspace;
    const Words before = workspace.listing();
    const ProcessResult result = workspace.succeeds(three_presets + Words{"--report", "out/quants.md", "--dry-run"});
    CHECK(statuses_in(result) == Words(3, "planned"));
    check_contains(result.err, {"warning: a dry run writes no report"});
    CHECK(workspace.listing() == before);
}

TEST_CASE("a batch's memory does not grow with the tensor or the outputs", "[batch]") {
    if (too_large_for_sanitizer()) {
        return;
    }
    const Workspace workspace;
    Model().add("blk.0.ffn_up.weight", {16384, 8192}, "F16").write_sparse(workspace / "in.gguf");
    const Words arguments{"in.gguf", "--type", "q4_0,q4_1,tq2_0,q2_k", "--out-dir", "out", "--threads", "2"};
    CHECK(workspace.succeeds(arguments + Words{"--effort", "fast"}).peak_memory < std::uint64_t{64} << 20);
}

}  // namespace quantlane::test
