#include "formats/io/output_file.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iterator>
#include <string_view>

#include "formats/error.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;
using Staging = OutputFile::Staging;

void write_text(OutputFile& file, std::uint64_t offset, std::string_view text) {
    file.write(offset, std::as_bytes(std::span(text)));
}

std::ptrdiff_t files_in(const TempFolder& folder) {
    return std::distance(fs::directory_iterator(folder.path()), {});
}

}  // namespace

TEST_CASE("an output replaces the old file only when it is committed", "[output]") {
    const Staging staging = GENERATE(Staging::unnamed, Staging::named);
    const bool commit = GENERATE(false, true);
    CAPTURE(staging, commit);
    const TempFolder folder;
    const fs::path path = folder / std::string(255, 'n');  // No room for a suffix.
    const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
    write_file(path, "GGUF, old");
    fs::permissions(path, private_file);
    const std::string contents("ab\0cd\0", 6);
    {
        OutputFile file(path, contents.size(), {}, staging);
        write_text(file, 3, "cd");
        write_text(file, 0, "ab");
        CHECK(read_file(file.staged_path()) == contents);
        CHECK(read_file(path) == "GGUF, old");
        if (commit) {
            file.commit();
        }
    }
    CHECK(read_file(path) == (commit ? contents : "GGUF, old"));
    CHECK(fs::status(path).permissions() == private_file);
    CHECK(files_in(folder) == 1);
}

TEST_CASE("a signal removes a named temporary, and still ends the program", "[output]") {
    const int number = GENERATE(SIGINT, SIGTERM, SIGHUP);
    const TempFolder folder;
    const pid_t child = fork();
    if (child == 0) {
        std::signal(number, SIG_DFL);
        const OutputFile file(folder / "out", 10, {}, Staging::named);
        if (files_in(folder) == 1) {
            std::raise(number);
        }
        _exit(0);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    REQUIRE(WIFSIGNALED(status));
    CHECK(WTERMSIG(status) == number);
    CHECK(files_in(folder) == 0);
}

TEST_CASE("an output larger than the free space is refused before anything is written", "[output][hard-case]") {
    const Staging staging = GENERATE(Staging::unnamed, Staging::named);
    const TempFolder folder;
    std::string message;
    try {
        const OutputFile file(folder / "out", 2 * fs::space(folder.path()).available, {}, staging);
    } catch (const Error& error) {
        message = error.what();
    }
    CAPTURE(message);
    CHECK(message.find("No space left on device: the output needs") != std::string::npos);
    CHECK(files_in(folder) == 0);
}

TEST_CASE("a rename that fails is an error and leaves nothing", "[output]") {
    const Staging staging = GENERATE(Staging::unnamed, Staging::named);
    const TempFolder folder;
    {
        OutputFile file(folder / "out", 10, {}, staging);
        fs::create_directory(folder / "out");
        CHECK_THROWS_AS(file.commit(), Error);
    }
    CHECK(files_in(folder) == 1);
}

}  // namespace quantlane::test
