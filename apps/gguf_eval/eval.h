#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/scores.h"

namespace quantlane {

struct EvalOptions {
    std::vector<std::string> models;
    std::optional<std::string> base;
    std::filesystem::path text;
    model::Chunking chunking;
    std::optional<double> max_divergence;
    int threads = 1;
    bool json = false;
    bool quiet = false;
};

struct ScoredModel {
    std::string path;
    std::size_t chunks = 0;
    std::size_t chunk_size = 0;
    std::size_t tokens = 0;  // Those that are scored.
    model::Estimate perplexity;
    std::optional<model::Difference> difference{};  // From the base.
    std::optional<bool> passes{};                   // The gate, if there is one.
};

struct EvalReport {
    std::string text;
    std::optional<ScoredModel> base;
    std::vector<ScoredModel> models;
    std::optional<double> max_divergence;
};

EvalReport score_models(const EvalOptions& options);

std::string as_text(const EvalReport& report);
std::string as_json(const EvalReport& report);

}  // namespace quantlane
