// A small model and its imatrix, and runs of `quantize` under strace, which counts system calls or kills at one.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "formats/json.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"
#include "tests/support/workspace.h"

namespace quantlane::test {

namespace fs = std::filesystem;

inline const fs::path strace = "/usr/bin/strace";
inline const fs::path samples = QUANTLANE_SOURCE_DIR "/samples";

inline Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

// The matrices are too long to share a write, and one has two slabs, so a kill can fall inside it.
inline const Model& batch_model() {
    static const Model model = make_model({.rows = 40, .type = "F16"}).add("blk.1.wide.weight", {512, 260}, "F16");
    return model;
}

// Of every file in a folder, hidden ones too. Unlike the bytes, it is short enough to print.
using Digests = std::map<std::string, std::size_t>;

inline Digests digests_in(const fs::path& folder) {
    Digests digests;
    for (const auto& entry : fs::directory_iterator(folder)) {
        digests[entry.path().filename()] = std::hash<std::string>()(read_file(entry.path()));
    }
    return digests;
}

inline Json json_of(const ProcessResult& result) {
    return Json::parse(result.out, "standard output");
}

inline Words statuses_in(const ProcessResult& batch) {
    Words statuses;
    for (const Json& output : json_of(batch)["outputs"]) {
        statuses.emplace_back(output["status"].text());
    }
    return statuses;
}

inline void overwrite(const fs::path& path, std::size_t offset, std::string_view bytes) {
    write_file(path, read_file(path).replace(offset, bytes.size(), bytes));
}

struct SystemCall {
    std::string name;
    int number = 0;  // Among those of its name, from 1.
    std::string line;

    [[nodiscard]] std::uint64_t result() const { return std::stoull(line.substr(line.rfind('=') + 1)); }
    [[nodiscard]] std::uint64_t last_argument() const { return std::stoull(line.substr(line.rfind(',') + 1)); }
};

class BatchWorkspace : public Workspace {
public:
    explicit BatchWorkspace(const Model& model = batch_model()) : Workspace(model) {
        write_imatrix(*this / "imatrix.gguf", make_importances(model));
    }

    // `names` is a list with commas. Descriptors are shown with their files' paths.
    [[nodiscard]] std::vector<SystemCall> calls_of(const std::string& names, const Words& arguments) const {
        REQUIRE(traced({"--trace=" + names, "--decode-fds=path", "--string-limit=0"}, arguments) == 0);
        std::vector<SystemCall> calls;
        std::map<std::string, int> counts;
        std::istringstream log(read_file(logs_ / "trace"));
        for (std::string line; std::getline(log, line);) {
            const std::string name = line.substr(0, line.find('('));
            calls.push_back({name, ++counts[name], line});
        }
        return calls;
    }

    // Summed over the files whose path holds `part`.
    [[nodiscard]] std::uint64_t bytes_of(const std::string& name, const std::string& part,
                                         const Words& arguments) const {
        std::uint64_t bytes = 0;
        for (const SystemCall& call : calls_of(name, arguments)) {
            bytes += call.line.find(part) != std::string::npos ? call.result() : 0;
        }
        return bytes;
    }

    // `fault` is in strace's terms, such as error=ENOSPC. Returns the exit status.
    [[nodiscard]] int run_with(const std::string& fault, const SystemCall& call, const Words& arguments) const {
        return traced({"--trace=" + call.name, fmt::format("--inject={}:{}:when={}", call.name, fault, call.number)},
                      arguments);
    }

    // SIGKILL comes before the call has any effect.
    void kill_at(const SystemCall& call, const Words& arguments) const {
        REQUIRE(run_with("signal=KILL", call, arguments) == 128 + SIGKILL);
    }

private:
    // On one thread the calls are the same every time. LeakSanitizer cannot work in a traced program.
    [[nodiscard]] int traced(const Words& options, const Words& arguments) const {
        const Words tracer{strace, "-qq", "-o", logs_ / "trace", "-E", "ASAN_OPTIONS=detect_leaks=0"};
        return run(tracer + options + Words{program("quantize"), "--threads", "1"} + arguments, {.folder = path()})
            .status;
    }

    TempFolder logs_;
};

}  // namespace quantlane::test
