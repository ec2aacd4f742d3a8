#include "formats/gguf/split.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <utility>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "formats/gguf/keys.h"
#include "formats/gguf/size.h"

namespace quantlane {
namespace {

constexpr std::size_t most_shards = std::numeric_limits<std::uint16_t>::max();
constexpr std::string_view gguf_extension = ".gguf";

// A reader takes each file alone, so every shard needs the keys that say how to find and read its tensors.
Metadata shard_metadata(const Metadata& model, std::size_t index, std::size_t count, std::size_t tensor_count) {
    Metadata metadata;
    if (index == 0) {
        metadata = model;
        erase_split_keys(metadata);
    } else {
        for (const std::string_view key : {keys::alignment, keys::tqp_version}) {
            if (const MetadataEntry* entry = model.find(key)) {
                metadata.set(*entry);
            }
        }
    }
    metadata.set(keys::split_index, static_cast<std::uint16_t>(index));
    metadata.set(keys::split_count, static_cast<std::uint16_t>(count));
    metadata.set(keys::split_tensor_count, static_cast<std::int32_t>(tensor_count));
    return metadata;
}

Shard laid_out(Metadata metadata, std::span<const TensorInfo> tensors, std::size_t first_tensor) {
    Shard shard{first_tensor, {tensors.begin(), tensors.end()}, std::move(metadata), {}};
    shard.layout = lay_out_gguf(shard.metadata, shard.tensors);
    return shard;
}

// The index of each shard's first tensor.
std::vector<std::size_t> starts_within(const Metadata& metadata, std::span<const TensorInfo> tensors,
                                       const SplitLimits& limits, std::string_view subject) {
    const auto require_room = [&](const GgufSize& size, std::string_view contents) {
        if (const std::uint64_t bytes = size.file_bytes() + limits.spare_bytes; bytes > limits.max_bytes) {
            throw Error(subject,
                        fmt::format("a shard with {} alone takes {} bytes, but the limit is {}", contents, bytes,
                                    limits.max_bytes),
                        fmt::format("it cannot be divided, so raise the limit to {} or more", bytes));
        }
    };
    const GgufSize later_shard(shard_metadata(metadata, 1, 0, 0));
    if (!tensors.empty()) {
        const TensorInfo& largest = *std::ranges::max_element(
            tensors, {}, [&](const TensorInfo& tensor) { return later_shard.with(tensor).file_bytes(); });
        require_room(later_shard.with(largest), "tensor " + largest.name);
    }
    GgufSize size(shard_metadata(metadata, 0, 0, 0));
    require_room(size, "the metadata");

    std::vector<std::size_t> starts{0};
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        size = size.with(tensors[i]);
        if (size.file_bytes() + limits.spare_bytes > limits.max_bytes || i - starts.back() == limits.max_tensors ||
            (i == 0 && limits.metadata_alone)) {
            starts.push_back(i);
            size = later_shard.with(tensors[i]);
        }
    }
    return starts;
}

// Each shard takes its share of what is left, to the nearest tensor, and leaves a tensor for every later shard.
std::vector<std::size_t> even_starts(std::span<const TensorInfo> tensors, std::size_t count) {
    std::uint64_t bytes_left = 0;
    for (const TensorInfo& tensor : tensors) {
        bytes_left += tensor.bytes();
    }
    std::vector<std::size_t> starts{0};
    for (std::size_t shards_left = count; shards_left > 1; --shards_left) {
        std::size_t next = starts.back();
        std::uint64_t taken = tensors[next++].bytes();
        while (tensors.size() - next >= shards_left && taken + tensors[next].bytes() / 2 < bytes_left / shards_left) {
            taken += tensors[next++].bytes();
        }
        bytes_left -= taken;
        starts.push_back(next);
    }
    return starts;
}

// In `pattern`, # stands for any digit.
bool ends_like(std::string_view name, std::string_view pattern) {
    return name.size() >= pattern.size() &&
           std::ranges::equal(name.substr(name.size() - pattern.size()), pattern, [](unsigned char have, char want) {
               return want == '#' ? std::isdigit(have) != 0 : std::tolower(have) == want;
           });
}

}  // namespace

std::vector<Shard> split_at(const Metadata& metadata, std::span<const TensorInfo> tensors,
                            const std::vector<std::size_t>& starts, std::string_view subject) {
    const std::size_t count = starts.size();
    if (count > most_shards) {
        throw Error(subject, fmt::format("that makes {} shards, but GGUF allows {}", count, most_shards),
                    "ask for larger shards");
    }
    std::vector<Shard> shards;
    shards.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t end = i + 1 < count ? starts[i + 1] : tensors.size();
        shards.push_back(laid_out(shard_metadata(metadata, i, count, tensors.size()),
                                  tensors.subspan(starts[i], end - starts[i]), starts[i]));
    }
    return shards;
}

std::vector<Shard> split_into_shards(const Metadata& metadata, std::span<const TensorInfo> tensors,
                                     const SplitLimits& limits, std::string_view subject) {
    return split_at(metadata, tensors, starts_within(metadata, tensors, limits, subject), subject);
}

std::vector<Shard> split_evenly(const Metadata& metadata, std::span<const TensorInfo> tensors, std::size_t count,
                                std::string_view subject) {
    if (count > std::max<std::size_t>(tensors.size(), 1)) {
        throw Error(subject, fmt::format("{} tensors cannot fill {} shards", tensors.size(), count),
                    "ask for fewer shards");
    }
    return split_at(metadata, tensors, even_starts(tensors, count), subject);
}

Shard as_one_file(Metadata metadata, std::span<const TensorInfo> tensors) {
    erase_split_keys(metadata);
    return laid_out(std::move(metadata), tensors, 0);
}

void erase_split_keys(Metadata& metadata) {
    for (const std::string_view key : {keys::split_index, keys::split_count, keys::split_tensor_count}) {
        metadata.erase(key);
    }
}

std::filesystem::path without_shard_suffix(const std::filesystem::path& path) {
    constexpr std::string_view ending = "-#####-of-#####.gguf";
    std::string name = path.string();
    if (ends_like(name, ending)) {
        name.erase(name.size() - ending.size(), ending.size() - gguf_extension.size());
    }
    return name;
}

std::filesystem::path shard_name(const std::filesystem::path& model, std::size_t index, std::size_t count) {
    std::string prefix = without_shard_suffix(model).string();
    if (ends_like(prefix, gguf_extension)) {
        prefix.resize(prefix.size() - gguf_extension.size());
    }
    return fmt::format("{}-{:05}-of-{:05}{}", prefix, index + 1, count, gguf_extension);
}

std::vector<std::filesystem::path> shards_implied_by(const std::filesystem::path& path) {
    constexpr std::string_view suffix = "-#####-of-#####";
    const std::string stem = path.stem().string();
    const std::size_t count = ends_like(stem, suffix) ? std::stoul(stem.substr(stem.rfind('-') + 1)) : 0;
    if (count < 2) {
        return {path};
    }
    std::vector<std::filesystem::path> paths;
    paths.reserve(count);
    for (std::size_t number = 1; number <= count; ++number) {
        paths.push_back(path.parent_path() / fmt::format("{}-{:05}-of-{:05}{}",
                                                         stem.substr(0, stem.size() - suffix.size()), number, count,
                                                         path.extension().string()));
    }
    return paths;
}

}  // namespace quantlane
