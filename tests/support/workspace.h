// A folder in which tests run one of the real programs, by default `quantize`.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "formats/gguf/reader.h"
#include "tests/support/models.h"
#include "tests/support/process.h"

namespace quantlane::test {

using Words = std::vector<std::string>;

// `in.gguf -o out.gguf --type PRESET`, and then `more`.
Words job(const std::string& preset, const Words& more = {});

void check_contains(const std::string& text, const Words& parts);

class Workspace : public TempFolder {
public:
    Workspace() = default;
    explicit Workspace(std::string program_name) : program_name_(std::move(program_name)) {}
    explicit Workspace(const Model& model) { model.write(*this / "in.gguf"); }
    Workspace(std::string program_name, const Model& model) : Workspace(std::move(program_name)) {
        model.write(*this / "in.gguf");
    }

    [[nodiscard]] Process start(Words arguments, ProcessOptions options = {}) const;

    // Requires status 0.
    // NOLINTNEXTLINE(modernize-use-nodiscard): most callers want only the check.
    ProcessResult succeeds(const Words& arguments, const ProcessOptions& options = {}) const;

    // Checks for status 1, one message that has all of `parts`, a remedy, and an unchanged folder.
    void refuses(const Words& arguments, const Words& parts, const ProcessOptions& options = {}) const;

    // The same, with status 2.
    void refuses_usage(const Words& arguments, const Words& parts) const;

    // Each entry's name, size and time of change.
    [[nodiscard]] Words listing() const;

    [[nodiscard]] GgufHeader header(const std::string& file = "out.gguf") const;
    [[nodiscard]] std::string type_of(const std::string& tensor) const;  // In out.gguf.

private:
    void fails(int status, const Words& arguments, const Words& parts, const ProcessOptions& options) const;

    std::string program_name_ = "quantize";
};

}  // namespace quantlane::test
