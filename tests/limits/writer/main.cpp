// Writes the files past each limit for `bench/run refusals`. For each it prints, between tabs: its folder, the limit,
// part of the refusal, and the words of the command.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>

#include "tests/limits/past_limits.h"

int main() {
    int number = 0;
    for (const quantlane::test::PastLimit& limit : quantlane::test::files_past_limits()) {
        const std::filesystem::path folder = std::filesystem::absolute(std::to_string(++number));
        create_directory(folder);
        limit.write(folder);
        fmt::print("{}\t{}\t{}\t{}\n", folder.string(), limit.what, limit.message, fmt::join(limit.command, "\t"));
    }
}
