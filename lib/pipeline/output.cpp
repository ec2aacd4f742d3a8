#include "lib/pipeline/output.h"

#include <algorithm>
#include <string>
#include <utility>

#include "formats/gguf/size.h"

namespace quantlane {
Output::Output(const Source& source, Plan plan, std::vector<PlannedFile> files, Effort effort)
    : source_(&source), plan_(std::move(plan)), files_(std::move(files)) {
    lay_out(effort);
}

Output::Output(const Source& source, Plan plan, const std::filesystem::path& one_file, Effort effort)
    : source_(&source), plan_(std::move(plan)) {
    files_.push_back({one_file, 0, plan_.tensors.size(), std::move(plan_.metadata)});
    lay_out(effort);
}

const MetadataEntry* Output::source_entry(std::string_view key) const {
    const StringIndex::Number place = source_keys_.find(key);
    return place == StringIndex::absent ? nullptr : &source_->metadata().entries()[place];
}

// No well-formed value is empty, so an empty one can stand for the source's.
Metadata Output::without_large_copies(const Metadata& metadata) const {
    constexpr std::size_t large = 1024;
    std::vector<MetadataEntry> entries;
    entries.reserve(metadata.entries().size());
    for (const MetadataEntry& entry : metadata.entries()) {
        const MetadataEntry* original = entry.bytes.size() >= large ? source_entry(entry.key) : nullptr;
        const bool copied = original != nullptr && *original == entry;
        entries.push_back({entry.key, entry.type, copied ? std::string() : entry.bytes});
    }
    return Metadata(std::move(entries));
}

void Output::lay_out(Effort effort) {
    for (const MetadataEntry& entry : source_->metadata().entries()) {
        source_keys_.add(entry.key);
    }
    fingerprint_ = fingerprint_of(*source_, plan_, effort);
    plan_.metadata = Metadata();
    plan_.layout = GgufLayout();

    std::vector<PlannedTensor> kept;
    kept.reserve(plan_.tensors.size());
    for (PlannedFile& file : files_) {
        const std::span planned = std::span(plan_.tensors).subspan(file.first_tensor, file.tensor_count);
        record({fingerprint_, {}}, file.metadata);
        GgufSize size(file.metadata);
        for (const PlannedTensor& tensor : planned) {
            size = size.with(tensor.output);
        }
        file.bytes = size.file_bytes();
        file.first_tensor = kept.size();
        std::uint64_t offset = size.data_start();
        const std::uint32_t alignment = alignment_of(file.metadata);
        for (PlannedTensor& tensor : planned) {
            tensor.output.offset = offset;
            offset += align_up(tensor.output.bytes(), alignment);
            kept.push_back(std::move(tensor));
        }
        file.metadata = without_large_copies(file.metadata);
    }
    plan_.tensors = std::move(kept);
}

std::uint64_t Output::bytes() const {
    std::uint64_t bytes = 0;
    for (const PlannedFile& file : files_) {
        bytes += file.bytes;
    }
    return bytes;
}

std::span<const PlannedTensor> Output::tensors_of(const PlannedFile& file) const {
    return std::span(plan_.tensors).subspan(file.first_tensor, file.tensor_count);
}

std::vector<std::byte> Output::header_of(const PlannedFile& file, const DataHashes& hashes) const {
    std::vector<MetadataEntry> entries = file.metadata.entries();
    for (MetadataEntry& entry : entries) {
        if (entry.bytes.empty()) {
            entry = *source_entry(entry.key);
        }
    }
    Metadata metadata(std::move(entries));
    record({fingerprint_, hashes}, metadata);
    std::vector<TensorInfo> tensors = output_tensors(tensors_of(file));
    return lay_out_gguf(metadata, tensors).header;
}

bool Output::is_header_of(const PlannedFile& file, const DataHashes& hashes, const GgufHeader& header) const {
    Metadata expected = file.metadata;
    record({fingerprint_, hashes}, expected);
    return without_large_copies(header.metadata) == expected &&
           std::ranges::equal(header.tensors, tensors_of(file), {}, {}, &PlannedTensor::output);
}

std::uint64_t total_weights(const Plan& plan) {
    std::uint64_t weights = 0;
    for (const PlannedTensor& tensor : plan.tensors) {
        weights += tensor.output.weights();
    }
    return weights;
}

std::vector<TensorInfo> output_tensors(std::span<const PlannedTensor> tensors) {
    std::vector<TensorInfo> outputs(tensors.size());
    std::ranges::transform(tensors, outputs.begin(), &PlannedTensor::output);
    return outputs;
}

}  // namespace quantlane
