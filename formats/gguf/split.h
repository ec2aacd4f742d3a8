// A model as standard shards: PREFIX-00001-of-00003.gguf and so on, each a complete GGUF file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/gguf/tensor_info.h"
#include "formats/gguf/writer.h"

namespace quantlane {

struct SplitLimits {
    std::uint64_t max_bytes = std::numeric_limits<std::uint64_t>::max();  // Of a whole file, header included.
    std::size_t max_tensors = std::numeric_limits<std::size_t>::max();    // At least 1.
    bool metadata_alone = false;                                          // The first shard holds no tensors.
    std::uint64_t spare_bytes = 0;  // Kept free in each file, for keys that the caller adds.
};

struct Shard {
    std::size_t first_tensor = 0;     // The model's index of tensors[0].
    std::vector<TensorInfo> tensors;  // With their offsets in this file.
    Metadata metadata;
    GgufLayout layout;
};

// The fewest shards that keep the limits and the tensors' order; at least one. Split keys in `metadata` are replaced.
// It is an Error about `subject` if a tensor or the metadata fits no shard, or if there would be too many shards.
std::vector<Shard> split_into_shards(const Metadata& metadata, std::span<const TensorInfo> tensors,
                                     const SplitLimits& limits, std::string_view subject);

// Exactly `count` shards, each with about the same bytes of tensor data. It is an Error if there are fewer tensors.
std::vector<Shard> split_evenly(const Metadata& metadata, std::span<const TensorInfo> tensors, std::size_t count,
                                std::string_view subject);

// A shard for each of `starts`, the index of its first tensor. They ascend from 0, and may repeat.
std::vector<Shard> split_at(const Metadata& metadata, std::span<const TensorInfo> tensors,
                            const std::vector<std::size_t>& starts, std::string_view subject);

// The model as one ordinary file, with no split keys.
Shard as_one_file(Metadata metadata, std::span<const TensorInfo> tensors);

void erase_split_keys(Metadata& metadata);

// model.gguf for model-00002-of-00003.gguf. Any other path is returned as it is.
std::filesystem::path without_shard_suffix(const std::filesystem::path& path);

// model-00002-of-00003.gguf for index 1 of 3, given model, model.gguf or any shard of it.
std::filesystem::path shard_name(const std::filesystem::path& model, std::size_t index, std::size_t count);

// All the shards that a name such as model-00002-of-00003.safetensors implies, in order. Otherwise `path` alone.
std::vector<std::filesystem::path> shards_implied_by(const std::filesystem::path& path);

}  // namespace quantlane
