// Runs that are killed, and the same command again.
#include <chrono>
#include <set>
#include <stdexcept>
#include <thread>

#include "quantizers/random.h"
#include "tests/batch/batch_workspace.h"

namespace quantlane::test {
namespace {

const Words resumable{"in.gguf", "--type", "q4_0", "--imatrix", "imatrix.gguf", "-o", "out/out.gguf"};

struct Moment {
    SystemCall next_write;
    std::size_t finished = 0;  // Tensors that the run has entered in its journal by then.
};

// Completes the run, and finds the first write of weights before which it had finished at least this many tensors,
// with no gap among them. One write may enter several, and short tensors may overtake long ones.
Moment moment_after(std::size_t tensors, const BatchWorkspace& workspace) {
    constexpr std::uint64_t entry_bytes = 16;
    std::set<std::uint64_t> entries;
    bool has_begun = false;  // Before the first weights, the magic number is cleared and the journal is set up.
    for (const SystemCall& call : workspace.calls_of("pwrite64", resumable)) {
        if (call.line.find(".journal>") == std::string::npos) {
            has_begun = has_begun || call.result() > 4;
            if (entries.size() >= tensors && *entries.rbegin() - *entries.begin() + 1 == entries.size()) {
                return {call, entries.size()};
            }
        } else if (has_begun) {
            for (std::uint64_t done = 0; done < call.result(); done += entry_bytes) {
                entries.insert((call.last_argument() + done) / entry_bytes);
            }
        }
    }
    throw std::runtime_error("the run never had that many finished tensors");
}

// A run that was killed just after it had finished some of its tensors.
class KilledRun : public BatchWorkspace {
public:
    KilledRun() {
        fs::create_directory(*this / "out");
        const Moment moment = moment_after(12, *this);
        finished = moment.finished;
        uninterrupted = digests_in(*this / "out");
        tensors = header("out/out.gguf").tensors;
        fs::remove(*this / "out/out.gguf");
        kill_at(moment.next_write, resumable);
    }

    [[nodiscard]] Json resume(const Words& more = {}) const {
        return json_of(succeeds(resumable + more + Words{"--json"}));
    }
    [[nodiscard]] bool is_as_uninterrupted() const { return digests_in(*this / "out") == uninterrupted; }

    fs::path partial = *this / "out/.out.gguf.partial";
    fs::path journal = *this / "out/.out.gguf.journal";
    std::size_t finished = 0;
    Digests uninterrupted;
    std::vector<TensorInfo> tensors;
};

}  // namespace

TEST_CASE("kills at 50 seeded points resume to the same bytes", "[resume]") {
    if (skip_without(strace)) {
        return;
    }
    const BatchWorkspace workspace;
    const Words arguments{"in.gguf",   "--type", "q4_0,q8_0", "--imatrix",        "imatrix.gguf",
                          "--out-dir", "out",    "--json",    "--split-max-size", "200K"};
    // Every call that changes a file. The few that are not writes would rarely be drawn among the writes.
    std::vector<SystemCall> steps = workspace.calls_of("pwrite64,ftruncate,fsync,/^unlink,/^rename", arguments);
    // clang's OpenMP keeps a file of its own.
    std::erase_if(steps, [](const SystemCall& call) { return call.line.find("__KMP_") != std::string::npos; });
    const auto writes_end = std::stable_partition(steps.begin(), steps.end(),
                                                  [](const SystemCall& call) { return call.name == "pwrite64"; });
    const std::span<const SystemCall> writes(steps.begin(), writes_end);
    const std::span<const SystemCall> others(writes_end, steps.end());
    const Digests expected = digests_in(workspace / "out");
    REQUIRE(expected.size() == 5);

    Random random(7);
    std::map<std::string, int> seen;
    for (int round = 0; round < 50; ++round) {
        const std::span<const SystemCall> kind = round % 3 == 0 ? others : writes;
        const SystemCall& point = kind[random.bits() % kind.size()];
        CAPTURE(round, point.number, point.line);
        fs::remove_all(workspace / "out");
        workspace.kill_at(point, arguments);
        for (const auto& [name, digest] : digests_in(workspace / "out")) {
            CHECK((name.starts_with('.') || digest == expected.at(name)));
        }
        for (const std::string& status : statuses_in(workspace.succeeds(arguments + Words{"--threads", "3"}))) {
            ++seen[status];
        }
        CHECK(digests_in(workspace / "out") == expected);
    }
    CHECK(seen["resumed"] > 50);
    CHECK(seen["written"] > 0);
    CHECK(seen["up to date"] > 0);
}

TEST_CASE("a resumed run writes no finished tensor again", "[resume][hard-case][row-17]") {
    if (skip_without(strace)) {
        return;
    }
    const KilledRun killed;
    SECTION("by its own account") {
        CHECK(killed.resume()["reused_tensors"].count() == killed.finished);
    }
    SECTION("by its system calls") {
        const std::uint64_t written = killed.bytes_of("pwrite64", ".partial>", resumable);
        const std::uint64_t kept = killed.tensors[killed.finished].offset - killed.tensors[0].offset;
        CHECK(written == fs::file_size(killed / "out/out.gguf") - kept + 4);  // The magic number is cleared first.
    }
    SECTION("after a second kill, Ctrl-C or a full disk") {
        const auto [fault, status] = GENERATE(std::pair("signal=KILL", 128 + SIGKILL),
                                              std::pair("signal=INT", 128 + SIGINT), std::pair("error=ENOSPC", 1));
        const Moment second = moment_after(1, KilledRun());
        CHECK(killed.run_with(fault, second.next_write, resumable) == status);
        CHECK(killed.resume()["reused_tensors"].count() == killed.finished + second.finished);
    }
    SECTION("unless it is forced to") {
        CHECK(killed.resume({"--force"})["reused_tensors"].count() == 0);
    }
    CHECK(killed.is_as_uninterrupted());
}

TEST_CASE("a fresh run that a signal ends keeps its finished tensors", "[resume]") {
    if (skip_without(strace)) {
        return;
    }
    const auto [fault, number] =
        GENERATE(std::pair("signal=INT", SIGINT), std::pair("signal=TERM", SIGTERM), std::pair("signal=HUP", SIGHUP));
    const KilledRun killed;
    fs::remove(killed.partial);
    fs::remove(killed.journal);
    CHECK(killed.run_with(fault, {"pwrite64", 20, ""}, resumable) == 128 + number);
    CHECK(killed.resume()["reused_tensors"].count() > 0);
    CHECK(killed.is_as_uninterrupted());
}

TEST_CASE("what a power cut lost is made again", "[resume]") {
    if (skip_without(strace)) {
        return;
    }
    const KilledRun killed;
    std::size_t intact = 0;
    SECTION("a piece of a tensor that the journal lists") {
        overwrite(killed.partial, killed.tensors[3].offset + 64, std::string(64, '\0'));
        intact = killed.finished - 1;
    }
    SECTION("the end of the file") {
        fs::resize_file(killed.partial, killed.tensors[5].offset + 1);
        intact = 5;
    }
    SECTION("the whole file") {
        fs::remove(killed.partial);
    }
    SECTION("part of the journal") {
        fs::resize_file(killed.journal, GENERATE(0, 10, 70));
    }
    SECTION("both files hold noise") {
        for (const fs::path& path : {killed.partial, killed.journal}) {
            write_file(path, std::string(fs::file_size(path) + 5, '\xff'));
        }
    }
    CHECK(killed.resume()["reused_tensors"].count() == intact);
    CHECK(killed.is_as_uninterrupted());
}

TEST_CASE("work from another source, imatrix or settings is not reused, and the run says why",
          "[resume][hard-case][row-18]") {
    if (skip_without(strace)) {
        return;
    }
    const KilledRun killed;
    Model model = batch_model();
    Importances importances = make_importances(model);
    Words more;
    std::string why;
    SECTION("a weight of a finished tensor") {
        model.weights("blk.0.attn_k.weight")[0] = 0.25F;
        why = "the source's weights have changed";
    }
    SECTION("a key") {
        model.metadata.set("general.name", "another");
        why = "the source has changed";
    }
    SECTION("one importance") {
        importances.at("blk.0.attn_k.weight")[0] *= 2;
        why = "the imatrix has changed";
    }
    SECTION("an option") {
        more = GENERATE(Words{"--effort", "fast"}, Words{"--pure"});
        why = "the settings";
    }
    model.write(killed / "in.gguf");
    write_imatrix(killed / "imatrix.gguf", importances);
    const std::string summary = killed.succeeds(resumable + more).out;
    check_contains(summary, {"out.gguf was not resumed: ", why});
    CHECK(summary.find("reused") == std::string::npos);

    const Digests resumed = digests_in(killed / "out");
    fs::remove(killed / "out/out.gguf");
    killed.succeeds(resumable + more);
    CHECK(resumed == digests_in(killed / "out"));
}

TEST_CASE("a second run at one output is refused, and does the first no harm", "[resume]") {
    const Workspace workspace(make_model());
    Model().add("blk.0.ffn_up.weight", {4096, 1024}, "F16").write_sparse(workspace / "large.gguf");
    const Words first{"large.gguf", "--type", "q4_0", "-o", "out.gguf"};
    workspace.succeeds(first);
    const Digests expected = digests_in(workspace.path());

    Process process = workspace.start(first + Words{"--backend", "scalar", "--threads", "1"});
    while (process.running() && !fs::exists(workspace / ".out.gguf.journal")) {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    process.signal(SIGSTOP);
    const ProcessResult second = workspace.start(job("Q8_0")).wait();
    process.signal(SIGCONT);
    CHECK(second.status == 1);
    check_contains(second.err, {"out.gguf: another run is writing this output"});
    CHECK(process.wait().status == 0);
    CHECK(digests_in(workspace.path()) == expected);
}

TEST_CASE("a link in the place of unfinished work is not written through", "[resume]") {
    const Workspace workspace(make_model());
    write_file(workspace / "precious", "precious");
    fs::create_hard_link(workspace / "precious", workspace / ".out.gguf.journal");
    if (GENERATE(true, false)) {
        fs::create_symlink("precious", workspace / ".out.gguf.partial");
    } else {
        fs::create_hard_link(workspace / "precious", workspace / ".out.gguf.partial");
    }
    workspace.succeeds(job("Q8_0"));
    CHECK(read_file(workspace / "precious") == "precious");
    CHECK(workspace.type_of("blk.0.ffn_up.weight") == "Q8_0");
}

}  // namespace quantlane::test
