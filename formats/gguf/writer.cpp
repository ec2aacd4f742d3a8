#include "formats/gguf/writer.h"

#include <string>
#include <utility>

#include "formats/gguf/alignment.h"

namespace quantlane {

GgufLayout lay_out_gguf(const Metadata& metadata, std::span<TensorInfo> tensors) {
    const std::uint32_t alignment = alignment_of(metadata);

    // Values go straight to their place. A vocabulary is megabytes, and every other thread waits for this.
    GgufLayout layout;
    std::size_t expected_bytes = alignment + 128 * (metadata.entries().size() + tensors.size());
    for (const MetadataEntry& entry : metadata.entries()) {
        expected_bytes += entry.bytes.size();
    }
    layout.header.reserve(expected_bytes);
    const auto add = [&](const std::string& text) {
        const auto bytes = std::as_bytes(std::span(text));
        layout.header.insert(layout.header.end(), bytes.begin(), bytes.end());
    };

    std::string fields = "GGUF";
    gguf::append<std::uint32_t>(fields, 3);
    gguf::append<std::uint64_t>(fields, tensors.size());
    gguf::append<std::uint64_t>(fields, metadata.entries().size());
    for (const MetadataEntry& entry : metadata.entries()) {
        gguf::append(fields, entry.key);
        gguf::append(fields, static_cast<std::uint32_t>(entry.type));
        add(std::exchange(fields, {}));
        add(entry.bytes);
    }

    std::uint64_t data_bytes = 0;
    for (TensorInfo& tensor : tensors) {
        tensor.offset = data_bytes;
        data_bytes += align_up(tensor.bytes(), alignment);

        gguf::append(fields, tensor.name);
        gguf::append(fields, static_cast<std::uint32_t>(tensor.shape.size()));
        for (const std::uint64_t extent : tensor.shape) {
            gguf::append(fields, extent);
        }
        gguf::append(fields, tensor.type->id);
        gguf::append(fields, tensor.offset);
    }
    add(fields);

    const std::uint64_t data_start = align_up(layout.header.size(), alignment);
    for (TensorInfo& tensor : tensors) {
        tensor.offset += data_start;
    }
    layout.header.resize(data_start);
    layout.file_bytes = data_start + data_bytes;
    return layout;
}

}  // namespace quantlane
