// libFuzzer's way into a target. It leaves options with two dashes to us:
//   --target=NAME   --cpu-seconds=N, after which the search ends   --seeds=FOLDER, which is filled first
#include <fmt/format.h>
#include <sys/time.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <span>
#include <utility>

#include "formats/error.h"
#include "lib/common/text.h"
#include "tests/fuzz/targets.h"
#include "tests/support/models.h"

namespace {

using namespace quantlane;

// Times are of the CPU, so a busy or suspended machine neither shortens a search nor makes an input seem to hang.
constexpr int seconds_for_one_input = 5;

const fuzz::Target* chosen = nullptr;
int cpu_seconds = 0;

std::string_view option(std::span<char*> arguments, std::string_view prefix) {
    for (const std::string_view argument : arguments) {
        if (argument.starts_with(prefix)) {
            return argument.substr(prefix.size());
        }
    }
    return {};
}

void abort_after(int seconds) {
    const itimerval timer{{}, {seconds, 0}};
    setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming, readability-non-const-parameter): libFuzzer's signature.
extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
    const std::span<char*> arguments(*values, *count);
    for (const fuzz::Target* target : fuzz::targets) {
        chosen = target->name == option(arguments, "--target=") ? target : chosen;
    }
    if (chosen == nullptr) {
        fmt::print(stderr, "error: --target=NAME names none of tests/fuzz/targets.h\n");
        std::_Exit(2);
    }
    cpu_seconds = parse_number<int>(option(arguments, "--cpu-seconds=")).value_or(0);
    if (const std::filesystem::path folder = option(arguments, "--seeds="); !folder.empty()) {
        int number = 0;
        for (const std::string& seed : chosen->seeds()) {
            test::write_file(folder / fmt::format("seed-{}", number++), seed);
        }
    }
    std::signal(SIGPROF, [](int) { std::abort(); });  // libFuzzer then saves the input.
    return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    abort_after(seconds_for_one_input);
    try {
        chosen->run({data, size});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
    }
    abort_after(0);
    if (cpu_seconds > 0 && std::clock() / CLOCKS_PER_SEC >= cpu_seconds) {
        fmt::print(stderr, "clean after {} CPU seconds\n", std::exchange(cpu_seconds, 0));
        std::raise(SIGUSR1);  // Asks libFuzzer to finish.
    }
    return 0;
}
