// llama.cpp, the oracle. scripts/fetch installs it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace quantlane::test {

// For `if (skip_without_peer()) { return; }`.
[[nodiscard]] bool skip_without_peer();

// As skip_without, for what even CI may lack.
[[nodiscard]] bool skip_without_optional(const std::filesystem::path& path);

// Runs a program that must succeed, and returns its standard output followed by its standard error.
std::string run_peer(const std::string& name, std::vector<std::string> arguments);

// Runs this build's `quantize`, which must succeed.
void run_quantize(const std::filesystem::path& input, std::string_view type, const std::filesystem::path& output,
                  const std::vector<std::string>& options = {});

// What llama.cpp computes from a model: all the logits of each token of `text` in turn.
std::vector<float> peer_logits(const std::filesystem::path& model, const std::string& text);

// The number that follows `label` and any blanks, colons or equals signs.
double number_after(const std::string& output, std::string_view label);

}  // namespace quantlane::test
