#include "formats/gguf/writer.h"

#include <cstring>
#include <string>

#include "formats/gguf/alignment.h"

namespace quantlane {

GgufLayout lay_out_gguf(const Metadata& metadata, std::span<TensorInfo> tensors) {
    const std::uint32_t alignment = alignment_of(metadata);

    std::size_t expected_bytes = 128 * (metadata.entries().size() + tensors.size());
    for (const MetadataEntry& entry : metadata.entries()) {
        expected_bytes += entry.bytes.size();
    }
    std::string header = "GGUF";
    header.reserve(expected_bytes);  // A vocabulary is megabytes, and every other thread waits for this.
    gguf::append<std::uint32_t>(header, 3);
    gguf::append<std::uint64_t>(header, tensors.size());
    gguf::append<std::uint64_t>(header, metadata.entries().size());
    for (const MetadataEntry& entry : metadata.entries()) {
        gguf::append(header, entry.key);
        gguf::append(header, static_cast<std::uint32_t>(entry.type));
        header += entry.bytes;
    }

    std::uint64_t data_bytes = 0;
    for (TensorInfo& tensor : tensors) {
        tensor.offset = data_bytes;
        data_bytes += align_up(tensor.bytes(), alignment);

        gguf::append(header, tensor.name);
        gguf::append(header, static_cast<std::uint32_t>(tensor.shape.size()));
        for (const std::uint64_t extent : tensor.shape) {
            gguf::append(header, extent);
        }
        gguf::append(header, tensor.type->id);
        gguf::append(header, tensor.offset);
    }

    const std::uint64_t data_start = align_up(header.size(), alignment);
    for (TensorInfo& tensor : tensors) {
        tensor.offset += data_start;
    }
    GgufLayout layout{std::vector<std::byte>(data_start), data_start + data_bytes};
    std::memcpy(layout.header.data(), header.data(), header.size());
    return layout;
}

}  // namespace quantlane
