// Which of the files that may have a model's name are there to be replaced by it.
#pragma once

#include <cstdint>
#include <filesystem>

#include "lib/source/source.h"

namespace quantlane {

enum class Replaces : std::uint8_t { any_model, own_outputs };

// Refuses a file of another kind than `source`, such as an imatrix, and a model that `replaces` does not cover.
// It comes after OutputFile's checks, so that --force is not advised where it would not help.
void require_replaceable(const std::filesystem::path& path, const Source& source, Replaces replaces);

}  // namespace quantlane
