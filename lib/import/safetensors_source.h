#pragma once

#include <deque>

#include "formats/io/input_file.h"
#include "lib/import/stored_tensor.h"
#include "lib/source/source.h"

namespace quantlane {

// A safetensors file on its own, or all the shards of a set given any one. Tensors keep their names and shapes.
// The only metadata is general.architecture, if the names are a diffusion family's.
class SafetensorsSource final : public Source {
public:
    explicit SafetensorsSource(const std::filesystem::path& path);

    [[nodiscard]] const std::filesystem::path& path() const override { return files_.front().path(); }
    [[nodiscard]] std::vector<std::filesystem::path> files() const override;
    [[nodiscard]] const Metadata& metadata() const override { return metadata_; }
    [[nodiscard]] const std::vector<TensorInfo>& tensors() const override { return tensors_; }
    [[nodiscard]] std::vector<std::string> notices() const override;
    void read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const override;

private:
    std::deque<InputFile> files_;
    Metadata metadata_;
    std::vector<TensorInfo> tensors_;
    std::vector<checkpoint::StoredTensor> stored_;  // For each of tensors_.
    std::size_t left_out_ = 0;
};

}  // namespace quantlane
