#pragma once

#include <deque>

#include "lib/import/folder.h"
#include "lib/import/tensor_map.h"
#include "lib/import/transposer.h"
#include "lib/source/source.h"

namespace quantlane {

// A Hugging Face checkpoint folder, seen as a GGUF model. Matrices keep their stored type, but for FP8. Nothing depends
// on the folder's name or place.
class CheckpointSource final : public Source {
public:
    explicit CheckpointSource(const std::filesystem::path& path);

    [[nodiscard]] const std::filesystem::path& path() const override { return folder_.path(); }
    [[nodiscard]] std::vector<std::filesystem::path> files() const override { return folder_.opened(); }
    [[nodiscard]] const Metadata& metadata() const override { return metadata_; }
    [[nodiscard]] const std::vector<TensorInfo>& tensors() const override { return map_.tensors; }
    void read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const override;

private:
    // In GGUF's order, but in the stored type.
    void read_stored(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const;

    checkpoint::Folder folder_;
    std::deque<InputFile> shards_;
    checkpoint::TensorMap map_;
    Metadata metadata_;
    mutable checkpoint::Transposer transposer_;
};

}  // namespace quantlane
