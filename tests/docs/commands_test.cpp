// Runs the commands that the pages show: each page's in order, in a fresh folder of example files.
#include <csignal>
#include <iostream>
#include <regex>

#include "tests/docs/example_files.h"
#include "tests/docs/pages.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/process.h"

namespace quantlane::test {
namespace {

// The rule for skipping: a command runs if it starts one of the programs that need no GPU, and downloads nothing.
// That leaves builds, installations, tests, benchmarks and gpu-check.
bool can_run(const std::string& command) {
    static const std::regex starts_program(
        R"((^|\| )(build/bin/)?(quantize|gguf-inspect|gguf-edit|gguf-eval|vocab_probe|make_sample|multiply_sample) )");
    static const std::regex needs_more(R"(\b(curl|wget|cuda)\b)");
    return std::regex_search(command, starts_program) && !std::regex_search(command, needs_more);
}

// A command whose output on the page tells of a fault must exit with 1.
int expected_status(const ShownCommand& command) {
    static const std::regex fault(R"((^|\n)(error|fault): |\bFAILS\b|\bMismatch\b|"verdict": "different")");
    return std::regex_search(command.output, fault) ? 1 : 0;
}

TEST_CASE("commands are found in scripts and transcripts, and nowhere else") {
    const std::vector<ShownCommand> commands = commands_in(
        "Prose\n    wrapped\n\n    one\n    two \\\n      more\n\n```text\nsynopsis\n```\n\n"
        "```console\n$ three\nerror: no\n\n    x\n```\n\n```sh\nfour\n```\n");
    REQUIRE(commands.size() == 4);
    CHECK(commands[0].text == "one");
    CHECK(commands[1].text == "two \\\n  more");
    CHECK(commands[2].output == "error: no\n\n    x\n");
    CHECK(commands[3].text == "four");
}

TEST_CASE("the commands that the pages show work") {
    const TempFolder examples;
    write_example_files(examples.path());
    int ran = 0;
    for (const std::filesystem::path& page : all_pages()) {
        const TempFolder folder;
        std::filesystem::copy(examples.path(), folder.path(), std::filesystem::copy_options::recursive);
        std::filesystem::create_directory(folder / "build");
        std::filesystem::create_directory_symlink(QUANTLANE_BIN_DIR, folder / "build/bin");

        for (const ShownCommand& command : commands_in(read_file(page))) {
            if (!can_run(command.text)) {
                std::cout << "skipped in " << page.filename().string() << ": " << command.text << "\n";
                continue;
            }
            const std::string script = "PATH=$0:$PATH\nset -o pipefail\n" + command.text;
            const ProcessResult result = run({"bash", "-c", script, QUANTLANE_BIN_DIR}, {.folder = folder.path()});
            const bool cut_by_head = result.status == 128 + SIGPIPE && command.text.find("| head") != std::string::npos;
            CAPTURE(page, command.text, result.out, result.err);
            CHECK((cut_by_head ? 0 : result.status) == expected_status(command));
            ++ran;
        }
    }
    std::cout << "ran " << ran << " commands\n";
    CHECK(ran > 50);
}

}  // namespace
}  // namespace quantlane::test
