#include "apps/common/program.h"

#include <cerrno>
#include <cstdio>
#include <new>
#include <system_error>

namespace quantlane {
namespace {

constexpr int fault = 1;
constexpr int wrong_usage = 2;

int report(const char* message, const char* remedy, int status) {
    std::fprintf(stderr, "error: %s\n  %s\n", message, remedy);
    return status;
}

}  // namespace

int run_program(const std::function<void()>& body) noexcept {
    try {
        body();
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
            throw Error("standard output", std::generic_category().message(errno), "check where it is redirected");
        }
        return 0;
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

}  // namespace quantlane
