// A plan's types as text that people can read, edit and share. docs/recipes.md has the format.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "lib/plan/plan.h"

namespace quantlane {

struct Recipe {
    const Preset* preset = nullptr;  // For the file type, and for tensors without a rule. May be null.
    std::vector<TypeRule> rules;
    std::vector<const Preset*> stated_presets{};  // What the file calls its own mix. Empty if `preset` is a guess.
};

Recipe read_recipe(const std::filesystem::path& path);

// Replaces only an empty file or a recipe, and none of `inputs`.
void save_recipe(const Plan& plan, const std::filesystem::path& path, std::span<const std::filesystem::path> inputs);

// If the recipe at `path` is not the plan's, moves it to a free name, such as model.1.recipe, which it returns.
std::optional<std::filesystem::path> set_other_recipe_aside(const Plan& plan, const std::filesystem::path& path);

// Refuses what save_recipe() would, and writes nothing.
void try_recipe_destination(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs);

}  // namespace quantlane
