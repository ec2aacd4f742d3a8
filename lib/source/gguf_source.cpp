#include "lib/source/gguf_source.h"

#include <algorithm>
#include <iterator>

#include "formats/gguf/split.h"
#include "lib/source/gguf_parts.h"

namespace quantlane {

GgufSource::GgufSource(const std::filesystem::path& path) {
    GgufParts found = list_parts(path);
    if (!found.faults.empty()) {
        throw Error(found.faults.front());
    }
    for (auto& [file, listing] : found.parts) {
        add(std::move(*file), require_sound(std::move(listing)));
    }
    erase_split_keys(metadata_);
}

void GgufSource::add(InputFile file, GgufHeader header) {
    if (files_.empty()) {
        metadata_ = std::move(header.metadata);
        tensors_ = std::move(header.tensors);
    } else {
        std::ranges::move(header.tensors, std::back_inserter(tensors_));
    }
    file_of_tensor_.resize(tensors_.size(), files_.size());
    files_.push_back(std::move(file));
}

std::vector<std::size_t> GgufSource::shard_sizes() const {
    std::vector<std::size_t> sizes(files_.size());
    for (const std::size_t file : file_of_tensor_) {
        ++sizes[file];
    }
    return sizes;
}

void GgufSource::read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const {
    ReadAhead none;
    read_on(none, tensor, offset, bytes);
}

void GgufSource::read_on(ReadAhead& ahead, std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const {
    ahead.read(files_[file_of_tensor_[tensor]], tensors_[tensor].offset + offset, bytes);
}

}  // namespace quantlane
