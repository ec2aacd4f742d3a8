// A plan's types as text that people can read, edit and share. docs/recipes.md has the format.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "lib/plan/plan.h"

namespace quantlane {

struct Recipe {
    const Preset* preset = nullptr;  // For the file type, and for tensors without a rule. May be null.
    std::vector<TypeRule> rules;
};

Recipe read_recipe(const std::filesystem::path& path);

// Replaces only an empty file or a recipe, and none of `inputs`.
void save_recipe(const Plan& plan, const std::filesystem::path& path, std::span<const std::filesystem::path> inputs);

}  // namespace quantlane
