#include "tests/limits/past_limits.h"
#include "tests/support/catch.h"
#include "tests/support/sanitizer.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

TEST_CASE("a file past a limit is refused in under 256 MiB", "[limits]") {
    for (const PastLimit& limit : files_past_limits()) {
        if (limit.reads_far && too_large_for_sanitizer(limit.what)) {
            continue;
        }
        const TempFolder folder;
        limit.write(folder.path());
        Words command = limit.command;
        command.front() = program(command.front());
        const ProcessResult result = run(command, {.folder = folder.path()});
        CAPTURE(limit.what, limit.command.front(), result.status);
        CHECK((result.status == 1 || result.status == 2));  // A fault in a file of options counts as wrong usage.
        check_contains(result.err, {limit.message});
        if (!is_sanitized) {
            CHECK(result.peak_memory < 256 << 20);
        }
        CHECK(!std::filesystem::exists(folder / "out.gguf"));
    }
}

}  // namespace
}  // namespace quantlane::test
