#pragma once

#include "formats/gguf/reader.h"
#include "formats/io/input_file.h"
#include "lib/source/source.h"

namespace quantlane {

// One GGUF file, or a split model given by any of its shards. The metadata has no split keys.
class GgufSource final : public Source {
public:
    explicit GgufSource(const std::filesystem::path& path);

    // Of a split model, the first shard.
    [[nodiscard]] const std::filesystem::path& path() const override { return files_.front().path(); }
    [[nodiscard]] std::vector<std::filesystem::path> files() const override { return paths_of(files_); }
    [[nodiscard]] const Metadata& metadata() const override { return metadata_; }
    [[nodiscard]] const std::vector<TensorInfo>& tensors() const override { return tensors_; }
    [[nodiscard]] std::vector<std::size_t> shard_sizes() const override;
    void read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const override;
    void read_on(ReadAhead& ahead, std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const override;

private:
    void add(InputFile file, GgufHeader header);

    std::vector<InputFile> files_;
    Metadata metadata_;
    std::vector<TensorInfo> tensors_;
    std::vector<std::size_t> file_of_tensor_;
};

}  // namespace quantlane
