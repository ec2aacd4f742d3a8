#include "lib/source/gguf_source.h"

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
    }
    for (TensorInfo& tensor : header.tensors) {
        tensors_.push_back(std::move(tensor));
        file_of_tensor_.push_back(files_.size());
    }
    files_.push_back(std::move(file));
}

std::vector<std::filesystem::path> GgufSource::files() const {
    std::vector<std::filesystem::path> paths;
    paths.reserve(files_.size());
    for (const InputFile& file : files_) {
        paths.push_back(file.path());
    }
    return paths;
}

std::vector<std::size_t> GgufSource::shard_sizes() const {
    std::vector<std::size_t> sizes(files_.size());
    for (const std::size_t file : file_of_tensor_) {
        ++sizes[file];
    }
    return sizes;
}

void GgufSource::read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const {
    files_[file_of_tensor_[tensor]].read(tensors_[tensor].offset + offset, bytes);
}

}  // namespace quantlane
