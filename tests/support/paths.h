// Where tests find what is not in the repository.
#pragma once

#include <filesystem>
#include <string_view>

namespace quantlane::test {

// Within $QUANTLANE_CACHE, by default .cache in the repository: peer/, models/NAME/ and text/.
std::filesystem::path cache_path(std::string_view relative);

// Within ../shared, which holds the public test data.
std::filesystem::path shared_path(std::string_view relative);

// For `if (skip_without(path)) { return; }`. Says what is missing. With CI=true, that fails the test instead.
[[nodiscard]] bool skip_without(const std::filesystem::path& path);

}  // namespace quantlane::test
