// Runs a program as a user would, without a shell.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace quantlane::test {

struct ProcessOptions {
    std::filesystem::path folder{};  // The working folder, if not this process's.
    std::optional<std::uint64_t> file_size_limit{};
    bool obey_permissions = false;  // Even as root.
    bool one_cpu = false;           // Narrows the affinity mask.
    bool terminal = false;          // Standard error is a pseudo-terminal.
};

struct ProcessResult {
    int status = 0;  // As a shell reports it: 128 + N after signal N, 127 if the program could not start.
    std::string out;
    std::string err;
    std::uint64_t peak_memory = 0;  // Resident bytes. Linux counts what the test itself held when it forked.
};

class Process {
public:
    // The first argument is the program: a path, or a name to find on PATH.
    explicit Process(std::vector<std::string> arguments, const ProcessOptions& options = {});
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();  // Kills the program if nobody waited for it.

    [[nodiscard]] int id() const { return id_; }
    [[nodiscard]] bool running() const;
    void signal(int number) const;
    ProcessResult wait();

private:
    struct Close {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };
    using File = std::unique_ptr<std::FILE, Close>;

    File out_;
    File err_;
    int id_ = 0;
};

ProcessResult run(std::vector<std::string> arguments, const ProcessOptions& options = {});

// The path of one of this build's programs, such as "quantize".
std::string program(const std::string& name);

}  // namespace quantlane::test
