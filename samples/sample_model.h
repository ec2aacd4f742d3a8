#pragma once

#include <cstdint>

#include "formats/imatrix.h"
#include "lib/source/source.h"

namespace quantlane {

struct SampleOptions {
    std::uint32_t layers = 4;
    std::uint32_t width = 512;
    std::uint32_t vocabulary = 4096;
    std::uint64_t seed = 1;
};

// A llama-shaped model of random F32 weights. Each is computed from its position when read, so size costs no memory.
class SampleModel final : public Source {
public:
    static constexpr std::uint32_t head_width = 64;

    explicit SampleModel(const SampleOptions& options);

    [[nodiscard]] const std::filesystem::path& path() const override { return name_; }
    [[nodiscard]] std::vector<std::filesystem::path> files() const override { return {}; }
    [[nodiscard]] const Metadata& metadata() const override { return metadata_; }
    [[nodiscard]] const std::vector<TensorInfo>& tensors() const override { return tensors_; }
    void read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const override;

    // An entry for each matrix in a block.
    [[nodiscard]] Imatrix made_up_imatrix() const;

private:
    std::filesystem::path name_ = "sample";
    std::uint64_t seed_;
    Metadata metadata_;
    std::vector<TensorInfo> tensors_;
};

}  // namespace quantlane
