#include "formats/gguf/writer.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "formats/gguf/limits.h"

namespace quantlane {
namespace {

void require_readable(std::uint64_t count, std::uint64_t limit, std::string_view unit) {
    if (count > limit) {
        throw Error("the output", fmt::format("would have {} {}, above the limit of {}", count, unit, limit),
                    "leave some out, since the file could not be read again");
    }
}

}  // namespace

GgufLayout lay_out_gguf(const Metadata& metadata, std::span<TensorInfo> tensors) {
    require_readable(metadata.entries().size(), gguf::max_keys, "metadata keys");
    require_readable(tensors.size(), gguf::max_tensors, "tensors");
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
        require_readable(entry.key.size(), gguf::max_name_bytes, "bytes in a key");
        gguf::append(fields, entry.key);
        gguf::append(fields, static_cast<std::uint32_t>(entry.type));
        add(std::exchange(fields, {}));
        add(entry.bytes);
    }

    std::uint64_t data_bytes = 0;
    std::uint64_t name_bytes = 0;
    for (TensorInfo& tensor : tensors) {
        tensor.offset = data_bytes;
        data_bytes += align_up(tensor.bytes(), alignment);

        require_readable(tensor.name.size(), gguf::max_name_bytes, "bytes in a tensor's name");
        name_bytes += tensor.name.size();
        gguf::append(fields, tensor.name);
        gguf::append(fields, static_cast<std::uint32_t>(tensor.shape.size()));
        for (const std::uint64_t extent : tensor.shape) {
            gguf::append(fields, extent);
        }
        gguf::append(fields, tensor.type->id);
        gguf::append(fields, tensor.offset);
    }
    add(fields);
    require_readable(name_bytes, gguf::max_bytes_of_tensor_names, "bytes of tensor names");
    require_readable(layout.header.size(), gguf::max_header_bytes, "bytes of metadata and tensor list");

    const std::uint64_t data_start = align_up(layout.header.size(), alignment);
    for (TensorInfo& tensor : tensors) {
        tensor.offset += data_start;
    }
    layout.header.resize(data_start);
    layout.file_bytes = data_start + data_bytes;
    return layout;
}

}  // namespace quantlane
