#include "apps/common/program.h"

#include <cerrno>
#include <cstdio>
#include <new>
#include <system_error>

#include "formats/io/terminal.h"

namespace quantlane {
namespace {

constexpr int fault = 1;
constexpr int wrong_usage = 2;

int report(const char* message, const char* remedy, int status) {
    std::fflush(stdout);  // What was reported before the error comes before it.
    std::fprintf(stderr, "error: %s\n  %s\n", message, remedy);
    return status;
}

}  // namespace

int run_program(const std::function<void()>& body) noexcept {
    return run_checker([&] {
        body();
        return Verdict::fine;
    });
}

int run_checker(const std::function<Verdict()>& body) noexcept {
    prepare_standard_streams();
    try {
        const Verdict verdict = body();
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
            throw Error("standard output", std::generic_category().message(errno), "check where it is redirected");
        }
        return verdict == Verdict::fine ? 0 : fault;
    } catch (const UsageError& error) {
        return report(error.what(), error.remedy().c_str(), wrong_usage);
    } catch (const Error& error) {
        return report(error.what(), error.remedy().c_str(), fault);
    } catch (const std::bad_alloc&) {
        return report("out of memory", "free some memory, or use fewer threads", fault);
    } catch (const std::exception& error) {
        return report(printable(error.what()).c_str(), "quantlane did not expect this; please report it", fault);
    }
}

void print_text(std::string_view text) {
    if (!text.empty()) {
        std::fwrite(text.data(), 1, text.size(), stdout);
    }
}

}  // namespace quantlane
