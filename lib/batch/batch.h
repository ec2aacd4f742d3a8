// Several quants of one source, of which any may fail without the others.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/error.h"
#include "lib/batch/sharding.h"
#include "lib/pipeline/pipeline.h"

namespace quantlane {

class Batch {
public:
    struct Quant {
        const Preset* preset = nullptr;
        std::filesystem::path path;  // Without a shard's suffix.
        std::optional<Error> failure{};

        // Without a failure:
        const Output* output = nullptr;
        std::optional<PipelineResult> result{};  // After run().
        std::vector<std::string> sha256{};       // Of each file, after digest_files().
    };

    // Plans everything. An Error from `plan_for` fails that quant.
    Batch(const Source& source, std::vector<Quant> quants, const std::function<Plan(const Preset&)>& plan_for,
          const Sharding& sharding, Effort effort);
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch() = default;

    [[nodiscard]] const std::vector<Quant>& quants() const { return quants_; }
    [[nodiscard]] std::span<const Output> outputs() const { return outputs_; }

    void run(const PipelineOptions& options);

    // Reads the finished files once more, as a download's check will.
    void digest_files(int threads);

private:
    const Source* source_;
    std::vector<Quant> quants_;
    std::vector<Output> outputs_;
};

}  // namespace quantlane
