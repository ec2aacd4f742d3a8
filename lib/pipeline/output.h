// A plan, laid out in the files that will hold it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "formats/gguf/reader.h"
#include "formats/string_index.h"
#include "lib/pipeline/provenance.h"
#include "lib/plan/plan.h"

namespace quantlane {

// One GGUF file, with consecutive tensors of a plan.
struct PlannedFile {
    std::filesystem::path path;
    std::size_t first_tensor = 0;
    std::size_t tensor_count = 0;
    Metadata metadata;
    std::uint64_t bytes = 0;  // Output sets this.
};

// Forty of these hold no copy of the vocabulary: headers are put together from the source's when they are needed.
class Output {
public:
    // The files are in order, but need not cover the plan. `source` must outlive this.
    Output(const Source& source, Plan plan, std::vector<PlannedFile> files, Effort effort);
    Output(const Source& source, Plan plan, const std::filesystem::path& one_file, Effort effort);

    [[nodiscard]] const Source& source() const { return *source_; }

    // It has the files' tensors only, each with its offset in its file, and neither metadata nor layout.
    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] const std::vector<PlannedFile>& files() const { return files_; }
    [[nodiscard]] const Fingerprint& fingerprint() const { return fingerprint_; }
    [[nodiscard]] std::uint64_t bytes() const;

    // For one of files().
    [[nodiscard]] std::span<const PlannedTensor> tensors_of(const PlannedFile& file) const;
    [[nodiscard]] bool is_header_of(const PlannedFile& file, const DataHashes& hashes, const GgufHeader& header) const;
    [[nodiscard]] std::vector<std::byte> header_of(const PlannedFile& file, const DataHashes& hashes) const;

private:
    void lay_out(Effort effort);
    [[nodiscard]] const MetadataEntry* source_entry(std::string_view key) const;
    [[nodiscard]] Metadata without_large_copies(const Metadata& metadata) const;

    const Source* source_;
    StringIndex source_keys_;
    Plan plan_;
    std::vector<PlannedFile> files_;
    Fingerprint fingerprint_;
};

std::uint64_t total_weights(const Plan& plan);

// Copies of the tensors as they are in the output.
std::vector<TensorInfo> output_tensors(std::span<const PlannedTensor> tensors);

}  // namespace quantlane
