#pragma once

#include <cstdint>

#include "formats/gguf/alignment.h"
#include "formats/gguf/metadata.h"
#include "formats/gguf/tensor_info.h"

namespace quantlane {

// The size of the file that lay_out_gguf would make, kept up as tensors are added one by one.
class GgufSize {
public:
    explicit GgufSize(const Metadata& metadata) : alignment_(alignment_of(metadata)) {
        for (const MetadataEntry& entry : metadata.entries()) {
            header_bytes_ += u64 + entry.key.size() + u32 + entry.bytes.size();
        }
    }

    [[nodiscard]] GgufSize with(const TensorInfo& tensor) const {
        GgufSize sum = *this;
        sum.header_bytes_ += u64 + tensor.name.size() + u32 + u64 * tensor.shape.size() + u32 + u64;
        sum.data_bytes_ += align_up(tensor.bytes(), alignment_);
        return sum;
    }

    [[nodiscard]] std::uint64_t data_start() const { return align_up(header_bytes_, alignment_); }
    [[nodiscard]] std::uint64_t file_bytes() const { return data_start() + data_bytes_; }

private:
    static constexpr std::uint64_t u32 = 4;
    static constexpr std::uint64_t u64 = 8;

    std::uint32_t alignment_;
    std::uint64_t header_bytes_ = 2 * u32 + 2 * u64;  // The magic, the version and the two counts.
    std::uint64_t data_bytes_ = 0;
};

}  // namespace quantlane
