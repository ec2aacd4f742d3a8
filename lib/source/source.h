#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/gguf/tensor_info.h"
#include "formats/io/read_ahead.h"

namespace quantlane {

// A model in GGUF's terms, wherever it is stored.
class Source {
public:
    Source() = default;
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    Source(Source&&) = delete;
    Source& operator=(Source&&) = delete;
    virtual ~Source() = default;

    // The file or folder that messages name.
    [[nodiscard]] virtual const std::filesystem::path& path() const = 0;

    // Every file that is read. An output must not replace any of them.
    [[nodiscard]] virtual std::vector<std::filesystem::path> files() const = 0;

    [[nodiscard]] virtual const Metadata& metadata() const = 0;

    // Names are distinct. Offsets are the source's own business.
    [[nodiscard]] virtual const std::vector<TensorInfo>& tensors() const = 0;

    // How many of tensors(), in order, each shard of a split GGUF model holds. Any other model is one shard.
    [[nodiscard]] virtual std::vector<std::size_t> shard_sizes() const { return {tensors().size()}; }

    // What the user should hear about how the model was read, a line each.
    [[nodiscard]] virtual std::vector<std::string> notices() const { return {}; }

    // Fills `bytes` from `offset` bytes into tensors()[tensor], stored as its type says. The range lies within the
    // tensor and holds whole blocks, but need not hold whole rows. May run on many threads at once.
    virtual void read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const = 0;

    // The same, for a thread that walks through many tensors.
    virtual void read_on(ReadAhead& /*ahead*/, std::size_t tensor, std::uint64_t offset,
                         std::span<std::byte> bytes) const {
        read(tensor, offset, bytes);
    }
};

}  // namespace quantlane
