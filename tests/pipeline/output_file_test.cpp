#include "formats/io/output_file.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iterator>
#include <string_view>

#include "formats/error.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/refusal.h"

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
    const Staging staging = GENERATE(Staging::unnamed, Staging::named, Staging::resumable);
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

TEST_CASE("one run at a time holds an output's unfinished work", "[output]") {
    const TempFolder folder;
    OutputFile first(folder / "out", 4, {}, Staging::resumable);
    write_text(first, 0, "GGUF");
    check_refused([&] { const OutputFile second(folder / "out", 9, {}, Staging::resumable); }, {"another run"});

    SECTION("and the first is unharmed") {
        first.commit();
        CHECK(read_file(folder / "out") == "GGUF");
        CHECK_NOTHROW(OutputFile(folder / "out", 9, {}, Staging::resumable));
    }
    SECTION("and if its file is removed, it does not name the next run's") {
        fs::remove(first.staged_path());
        const OutputFile second(folder / "out", 9, {}, Staging::resumable);
        CHECK_THROWS_AS(first.commit(), Error);
        CHECK_FALSE(fs::exists(folder / "out"));
    }
}

TEST_CASE("a link under the name of unfinished work is not written through", "[output]") {
    const TempFolder folder;
    const fs::path partial = WorkFile::path_for(folder / "out", "partial");
    write_file(folder / "precious", "precious");
    if (GENERATE(false, true)) {
        fs::create_symlink(folder / "precious", partial);
    } else {
        fs::create_hard_link(folder / "precious", partial);
    }
    OutputFile file(folder / "out", 4, {}, Staging::resumable);
    write_text(file, 0, "GGUF");
    file.commit();
    CHECK(read_file(folder / "out") == "GGUF");
    CHECK(read_file(folder / "precious") == "precious");
}

TEST_CASE("space that other outputs will fill is not free, and a refusal keeps earlier work", "[output]") {
    const TempFolder folder;
    const fs::path partial = WorkFile::path_for(folder / "out", "partial");
    write_file(partial, "earlier");
    const std::uint64_t everything = 2 * fs::space(folder.path()).available;
    check_refused([&] { const OutputFile file(folder / "out", 1 << 20, {}, Staging::resumable, everything); },
                  {"No space left", "beside the files before it"});
    CHECK(read_file(partial) == "earlier");
}

TEST_CASE("an output larger than the free space is refused before anything is written", "[output][hard-case][row-14]") {
    const Staging staging = GENERATE(Staging::unnamed, Staging::named, Staging::resumable);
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
    const Staging staging = GENERATE(Staging::unnamed, Staging::named, Staging::resumable);
    const TempFolder folder;
    {
        OutputFile file(folder / "out", 10, {}, staging);
        fs::create_directory(folder / "out");
        CHECK_THROWS_AS(file.commit(), Error);
    }
    CHECK(files_in(folder) == 1);
}

}  // namespace quantlane::test
