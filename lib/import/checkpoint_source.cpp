#include "lib/import/checkpoint_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "formats/gguf/keys.h"
#include "lib/import/fp8.h"
#include "lib/import/shards.h"
#include "lib/import/tokenizer.h"
#include "quantizers/codec.h"

namespace quantlane {
namespace {

using checkpoint::Layout;
using checkpoint::Origin;
using checkpoint::StoredTensor;

static_assert(checkpoint::largest_width * sizeof(float) <= checkpoint::Transposer::default_band_bytes);

Json read_config(checkpoint::Folder& folder) {
    Json config = folder.read_json("config.json");
    if (!config) {
        folder.refuse("there is no config.json, so this folder is not a checkpoint",
                      "name a GGUF file, or the folder that holds config.json (in a Hugging Face cache, that is "
                      "snapshots/REVISION)");
    }
    return config;
}

// The checkpoint rotates row i of a head with row i + size / 2, and the runtime rotates neighbours.
void read_rope_pairs(const StoredTensor& tensor, std::uint64_t head_size, std::uint64_t offset,
                     std::span<std::byte> bytes) {
    const std::uint64_t row_bytes = tensor.type().bytes_for(tensor.values() / tensor.shape[0]);
    while (!bytes.empty()) {
        const std::uint64_t row = offset / row_bytes;
        const std::uint64_t in_head = row % head_size;
        const std::uint64_t stored_row = row - in_head + in_head / 2 + in_head % 2 * (head_size / 2);
        const std::uint64_t count = std::min<std::uint64_t>(bytes.size(), row_bytes - offset % row_bytes);
        tensor.read(stored_row * row_bytes + offset % row_bytes, bytes.first(count));
        offset += count;
        bytes = bytes.subspan(count);
    }
}

}  // namespace

CheckpointSource::CheckpointSource(const std::filesystem::path& path) : folder_(path) {
    const Json file = read_config(folder_);
    const checkpoint::Architecture& architecture = checkpoint::architecture_of(file);
    const checkpoint::Config config(file, Json::parse(architecture.defaults, path / "config.json"));
    const checkpoint::Blueprint model = architecture.describe(config);
    const checkpoint::ScaleBlock scale_block = checkpoint::scale_block_of(config["quantization_config"]);
    checkpoint::StoredTensors stored = checkpoint::open_shards(folder_, shards_);
    checkpoint::attach_scales(stored, scale_block);
    map_ = checkpoint::map_tensors(folder_, architecture.name, model, std::move(stored));

    metadata_.set(keys::architecture, architecture.name);
    metadata_.set(keys::kind_of_file, "model");
    for (const MetadataEntry& setting : model.settings.entries()) {
        metadata_.set({fmt::format("{}.{}", architecture.name, setting.key), setting.type, setting.bytes});
    }
    checkpoint::add_tokenizer(folder_, config, model, metadata_);
}

void CheckpointSource::read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const {
    const Origin& origin = map_.origins[tensor];
    if (*origin.type == *map_.tensors[tensor].type && !origin.adjustment) {
        read_stored(tensor, offset, bytes);
        return;
    }
    constexpr std::size_t step = 4096;
    std::array<std::byte, sizeof(float) * step> buffer{};
    std::array<float, step> wide{};
    for (std::size_t done = 0; done < bytes.size(); done += sizeof wide) {
        const std::size_t count = std::min(step, (bytes.size() - done) / sizeof(float));
        const std::span<std::byte> stored = std::span(buffer).first(origin.type->bytes_for(count));
        const std::span<float> values = std::span(wide).first(count);
        read_stored(tensor, origin.type->bytes_for((offset + done) / sizeof(float)), stored);
        decode(*origin.type, stored, values, fastest_backend());
        if (origin.adjustment) {
            for (float& value : values) {
                value = (value + origin.adjustment->add) * origin.adjustment->multiply;
            }
        }
        std::memcpy(&bytes[done], wide.data(), count * sizeof(float));
    }
}

void CheckpointSource::read_stored(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const {
    const Origin& origin = map_.origins[tensor];
    if (origin.parts.empty()) {
        const std::span<const std::byte> values =
            std::as_bytes(std::span(origin.computed)).subspan(offset, bytes.size());
        std::copy(values.begin(), values.end(), bytes.begin());
        return;
    }
    const std::uint64_t part_bytes = origin.type->bytes_for(map_.tensors[tensor].matrix_weights());
    while (!bytes.empty()) {
        const auto& [part, first_value] = origin.parts[offset / part_bytes];
        const std::uint64_t start = offset % part_bytes;
        const std::span<std::byte> piece = bytes.first(std::min<std::uint64_t>(bytes.size(), part_bytes - start));
        switch (origin.layout) {
            case Layout::copied:
                part.read(origin.type->bytes_for(first_value) + start, piece);
                break;
            case Layout::transposed:
                transposer_.read(part, start, piece);
                break;
            case Layout::rope_pairs:
                read_rope_pairs(part, origin.head_size, start, piece);
                break;
        }
        offset += piece.size();
        bytes = bytes.subspan(piece.size());
    }
}

}  // namespace quantlane
