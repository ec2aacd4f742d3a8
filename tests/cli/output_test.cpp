// Where the output goes, what it costs, and what it leaves unharmed.
#include <sys/stat.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include "lib/pipeline/output_name.h"
#include "quantizers/codec.h"
#include "tests/support/catch.h"
#include "tests/support/sanitizer.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;

// A hole, but for a few weights in every 16 MiB.
void write_one_gibibyte_tensor(const fs::path& path) {
    Model().add("blk.0.ffn_up.weight", {16384, 32768}, "F16").write_sparse(path);
    std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
    for (std::streamoff offset = 4096; offset < 1 << 30; offset += 1 << 24) {
        file.seekp(offset) << offset;  // Two digits are an F16 below 1.5.
    }
}

bool has_data(const fs::path& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && status.st_blocks * S_BLKSIZE > 1 << 16;
}

}  // namespace

TEST_CASE("the default output has the preset in place of the float type", "[cli]") {
    const std::vector<Words> names{{"a/model-F16.gguf", "a/model-Q4_0.gguf"},
                                   {"model.bf16.GGUF", "model.Q4_0.gguf"},
                                   {"model_f32-v2.gguf", "model_Q4_0-v2.gguf"},
                                   {"model-fp16.gguf", "model-Q4_0.gguf"},
                                   {"flux1-dev.sft", "flux1-dev-Q4_0.gguf"},
                                   {"f16/F16.gguf", "f16/Q4_0.gguf"},
                                   {"f32-model-f16.gguf", "f32-model-Q4_0.gguf"},
                                   {"model-F16-00002-of-00003.gguf", "model-Q4_0.gguf"},
                                   {"model-00001-of-00003.gguf", "model-Q4_0.gguf"},
                                   {"elf16-f160.gguf", "elf16-f160-Q4_0.gguf"},
                                   {"model-1.5b", "model-1.5b-Q4_0.gguf"}};
    for (const Words& name : names) {
        CHECK(default_output(name[0], "Q4_0") == name[1]);
    }
}

TEST_CASE("a checkpoint's default output is named after the model, in the current folder", "[cli]") {
    const TempFolder folder;
    for (const char* path : {"tiny-1.5b/inner", "models--someone--tiny-1.5b/snapshots/607a30d7"}) {
        fs::create_directories(folder / path);
    }
    for (const char* path : {"tiny-1.5b", "tiny-1.5b/", "tiny-1.5b/.", "tiny-1.5b/inner/..",
                             "models--someone--tiny-1.5b/snapshots/607a30d7/"}) {
        CHECK(default_output(folder / path, "Q4_0") == "tiny-1.5b-Q4_0.gguf");
    }
    CHECK(default_output(".", "Q4_0") == default_output(fs::current_path(), "Q4_0"));
}

TEST_CASE("the output is never an input, by any name", "[cli]") {
    const Model model = make_model();
    const Workspace workspace;
    const auto shards = model.write_shards(workspace / "model", {1, model.tensors.size() - 1});
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    fs::create_hard_link(shards[0], workspace / "hard.gguf");
    fs::create_symlink(shards[1], workspace / "soft.gguf");
    fs::create_directory_symlink(".", workspace / "here");
    for (const std::string& output : Words{shards[0], shards[1], "hard.gguf", "soft.gguf", "here/imatrix.gguf"}) {
        workspace.refuses({shards[0], "--type", "Q4_0", "--imatrix", "imatrix.gguf", "-o", output},
                          {output, "same file as the input"});
    }
    model.write(workspace / "model-F16.gguf");
    workspace.refuses({"model-F16.gguf", "--type", "f16"}, {"same file as the input"});
}

TEST_CASE("an earlier output or an empty file is replaced, but no file of another kind", "[cli]") {
    const Workspace workspace(make_model());
    const Words arguments{"in.gguf", "--type", "Q4_0", "-o", "model.bin"};
    write_file(workspace / "model.bin", "somebody's weights");
    workspace.refuses(arguments, {"model.bin", "not GGUF"});
    write_file(workspace / "model.bin", "");
    workspace.succeeds(arguments);
    workspace.succeeds(arguments);
}

TEST_CASE("an imatrix or an adapter that stands where the output belongs is kept", "[cli]") {
    const Model model = make_model();
    const Workspace workspace(model);
    for (const ImatrixFormat format : {ImatrixFormat::gguf, ImatrixFormat::legacy}) {
        write_imatrix(workspace / "imatrix.gguf", make_importances(model), format);
        workspace.refuses({"in.gguf", "imatrix.gguf", "Q4_0"}, {"imatrix.gguf", "--imatrix"});
        workspace.refuses({"--force", "in.gguf", "imatrix.gguf", "Q4_0"}, {"imatrix.gguf", "--imatrix"});
    }
    Model adapter = model;
    adapter.metadata.set("general.type", "adapter");
    adapter.write(workspace / "lora.gguf");
    workspace.refuses({"in.gguf", "--type", "Q4_0", "-o", "lora.gguf"}, {"lora.gguf", "another kind (adapter)"});
}

TEST_CASE("another program's model is replaced only by its name or with --force", "[cli]") {
    const Workspace workspace(make_model());
    const Words arguments{"in.gguf", "--type", "F16"};
    const std::string consent = GENERATE("--force", "--output=in-F16.gguf");
    make_model().write(workspace / "in-F16.gguf");
    workspace.refuses(arguments, {"in-F16.gguf", "did not write", "--force"});
    workspace.succeeds({"in.gguf", "--type", "F16", consent});
    workspace.succeeds(arguments);
}

TEST_CASE("the same command replaces its own output, whatever file type that states", "[cli]") {
    const Workspace workspace(make_model());
    const Words arguments = GENERATE(Words{"in.gguf", "--type", "COPY"}, Words{"in.gguf", "--type", "TQ3P"},
                                     Words{"in.gguf", "--target-bpw", "8"},
                                     Words{"in.gguf", "--type", "Q4_0", "--override-kv", "general.file_type=int:7"});
    workspace.succeeds(arguments);
    workspace.succeeds(arguments);
}

TEST_CASE("an output that cannot or must not be written is refused", "[cli][hard-case][row-15]") {
    const Workspace workspace(make_model());
    fs::create_directory(workspace / "locked");
    write_file(workspace / "kept.gguf", "old");
    fs::permissions(workspace / "locked", fs::perms::owner_read | fs::perms::owner_exec);
    fs::permissions(workspace / "kept.gguf", fs::perms::owner_read);
    fs::create_symlink("kept.gguf", workspace / "link");
    REQUIRE(mkfifo((workspace / "pipe").c_str(), 0600) == 0);

    const std::vector<Words> outputs{{"missing/out.gguf", "missing: ", "No such file"},
                                     {"locked/out.gguf", "locked: ", "Permission denied"},
                                     {"kept.gguf", "kept.gguf: ", "Permission denied"},
                                     {"kept.gguf/out.gguf", "kept.gguf: ", "Not a directory"},
                                     {"locked", "locked: ", "is a folder"},
                                     {"missing/", "missing/: ", "is a folder"},
                                     {"link", "link: ", "symbolic link"},
                                     {"pipe", "pipe: ", "device, pipe or socket"},
                                     {std::string(300, 'n'), "nnn: ", "too long"}};
    for (const Words& output : outputs) {
        workspace.refuses({"in.gguf", "--type", "Q4_0", "-o", output[0]}, {output[1], output[2]},
                          {.obey_permissions = true});
    }
}

TEST_CASE("a file-size limit is refused, and the older output stays", "[cli][hard-case][row-14]") {
    const Workspace workspace(make_model());
    workspace.succeeds(job("Q8_0"));
    const std::uint64_t size = fs::file_size(workspace / "out.gguf");
    workspace.refuses(job("Q8_0"), {"out.gguf", "File too large", std::to_string(size), std::to_string(size / 2)},
                      {.file_size_limit = size / 2});
    workspace.succeeds(job("Q8_0"), {.file_size_limit = size});
}

TEST_CASE("Ctrl-C or a kill leaves only hidden work that is no model, and says so if it can",
          "[cli][hard-case][row-16]") {
    const int number = GENERATE(SIGINT, SIGTERM, SIGHUP, SIGKILL);
    const Workspace workspace;
    write_one_gibibyte_tensor(workspace / "in.gguf");
    write_file(workspace / "out.gguf", "older");
    const Words before = workspace.listing();

    Process process = workspace.start(job("Q4_K_M", {"--backend", "scalar", "--threads", "2"}));
    while (process.running() && !has_data(workspace / ".out.gguf.partial")) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    process.signal(number);
    const ProcessResult result = process.wait();
    CHECK(result.status == 128 + number);
    CHECK(read_file(workspace / "out.gguf") == "older");
    if (number != SIGKILL) {
        check_contains(result.err, {"finished work is kept", ".out.gguf.partial", ".out.gguf.journal"});
        CHECK(std::ranges::count(result.err, '\n') == 1);
    }
    const ProcessResult inspected = run({program("gguf-inspect"), "check", workspace / ".out.gguf.partial"});
    CHECK(inspected.status == 1);
    check_contains(inspected.err, {"not a GGUF file"});
    CHECK(fs::remove(workspace / ".out.gguf.partial"));
    CHECK(fs::remove(workspace / ".out.gguf.journal"));
    CHECK(workspace.listing() == before);
}

TEST_CASE("memory does not grow with a tensor of 1 GiB, and a limit changes no byte", "[cli][hard-case][row-13]") {
    if (too_large_for_sanitizer()) {
        return;
    }
    const Workspace workspace;
    write_one_gibibyte_tensor(workspace / "in.gguf");
    const ProcessResult result = workspace.succeeds(job("Q4_0", {"--threads", "2"}));
    CHECK(workspace.header().tensors.at(0).bytes() == (std::uint64_t{1} << 29) / 32 * 18);
    CHECK(result.peak_memory <= std::uint64_t{96 + 2 * 16} << 20);

    const ProcessResult limited = workspace.succeeds(job("Q4_0", {"--threads", "1024", "--max-buffer-size", "256"}));
    CHECK(limited.peak_memory <= std::uint64_t{256} << 20);
    check_contains(limited.out, {" 16 threads", result.out.substr(result.out.find("checksum"), 26)});
}

TEST_CASE("threads, back end, folder and date leave the bytes alone", "[cli][hard-case][row-31][row-32]") {
    const std::string preset = GENERATE("Q4_K_M", "TQ3P");
    const Model model = make_model().add("blk.0.large.weight", {768, 400}, "F16");
    const Workspace first(model);
    write_imatrix(first / "imatrix.gguf", make_importances(model));
    const std::string summary = first.succeeds(job(preset, {"--imatrix", "imatrix.gguf"})).out;
    const std::string checksum = summary.substr(summary.find("checksum"), 26);
    const std::string expected = read_file(first / "out.gguf");

    const Workspace second(model);
    const fs::path imatrix = second / "imatrix.gguf";
    fs::copy_file(first / "imatrix.gguf", imatrix);
    fs::last_write_time(second / "in.gguf", fs::last_write_time(imatrix) - std::chrono::hours(100));
    std::vector<Words> variants{{"--threads", "1"}, {"--threads", "2"}, {"--threads", "7"}};
    for (const Backend backend : available_backends()) {
        variants.push_back({"--backend", std::string(name_of(backend))});
    }
    for (const Words& variant : variants) {
        CAPTURE(preset, variant);
        check_contains(second.succeeds(job(preset, {"--imatrix", imatrix, variant[0], variant[1]})).out, {checksum});
        CHECK((read_file(second / "out.gguf") == expected));
    }
}

}  // namespace quantlane::test
