#pragma once

#include <filesystem>

namespace quantlane::test {

// Fills a folder with tiny stand-ins for the files that the pages' commands read, under the pages' names for them.
void write_example_files(const std::filesystem::path& folder);

}  // namespace quantlane::test
