#include "tests/support/paths.h"

#include <cstdlib>

#include "tests/support/catch.h"

namespace quantlane::test {

std::filesystem::path cache_path(std::string_view relative) {
    const char* cache = std::getenv("QUANTLANE_CACHE");
    return std::filesystem::path(cache != nullptr ? cache : QUANTLANE_SOURCE_DIR "/.cache") / relative;
}

std::filesystem::path shared_path(std::string_view relative) {
    return std::filesystem::path(QUANTLANE_SOURCE_DIR).parent_path() / "shared" / relative;
}

bool skip_without(const std::filesystem::path& path) {
    if (std::filesystem::exists(path)) {
        return false;
    }
    const char* ci = std::getenv("CI");
    if (ci != nullptr && std::string_view(ci) == "true") {
        FAIL(path.string() << " is missing, and CI must have it");
    }
    WARN("skipped: " << path.string() << " is missing");
    return true;
}

}  // namespace quantlane::test
