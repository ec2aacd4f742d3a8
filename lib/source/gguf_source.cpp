#include "lib/source/gguf_source.h"

#include <fmt/format.h>

#include <string>
#include <system_error>
#include <unordered_map>

#include "formats/error.h"
#include "formats/gguf/keys.h"

namespace quantlane {
namespace {

constexpr std::string_view fetch_all = "put all the shards of one model in one folder, under their original names";

// What a file says of its place in a split model.
struct Split {
    std::uint64_t index;
    std::uint64_t count;  // 0 and 1 both mean that the model is not split.
    std::optional<std::uint64_t> tensor_count;

    explicit Split(const Metadata& metadata)
        : index(metadata.get_count(keys::split_index).value_or(0)),
          count(metadata.get_count(keys::split_count).value_or(0)),
          tensor_count(metadata.get_count(keys::split_tensor_count)) {}

    [[nodiscard]] std::string suffix(std::uint64_t shard) const {
        return fmt::format("-{:05}-of-{:05}", shard + 1, count);
    }
};

std::filesystem::path shard_path(const std::filesystem::path& given, const Split& split, std::uint64_t shard) {
    const std::string stem = given.stem().string();
    const std::string suffix = split.suffix(split.index);
    if (split.index >= split.count || !stem.ends_with(suffix)) {
        throw Error(given.string(),
                    fmt::format("is shard {} of {}, but its name does not end in {}.gguf", split.index + 1, split.count,
                                suffix),
                    fetch_all);
    }
    const std::string prefix = stem.substr(0, stem.size() - suffix.size());
    return given.parent_path() / (prefix + split.suffix(shard) + given.extension().string());
}

void check_place(const InputFile& file, const Split& found, const Split& expected, std::uint64_t shard) {
    const auto refusal = [&](std::string_view actual) {
        return Error(file.path().string(),
                     fmt::format("should be shard {} of {}, but {}", shard + 1, expected.count, actual), fetch_all);
    };
    if (found.count < 2) {
        throw refusal("is not a shard");
    }
    if (found.index != shard || found.count != expected.count) {
        throw refusal(fmt::format("is shard {} of {}", found.index + 1, found.count));
    }
    if (found.tensor_count != expected.tensor_count) {
        throw refusal(fmt::format("is from another model: one of {} tensors, not {}", found.tensor_count.value_or(0),
                                  expected.tensor_count.value_or(0)));
    }
}

}  // namespace

GgufSource::GgufSource(const std::filesystem::path& path) {
    InputFile file(path);
    GgufHeader header = read_gguf(file);
    if (Split(header.metadata).count > 1) {
        add_shards(path, header.metadata);
    } else {
        add(std::move(file), std::move(header));
    }
    for (const std::string_view key : {keys::split_index, keys::split_count, keys::split_tensor_count}) {
        metadata_.erase(key);
    }
}

void GgufSource::add(InputFile file, GgufHeader header) {
    if (files_.empty()) {
        metadata_ = std::move(header.metadata);
    }
    for (TensorInfo& tensor : header.tensors) {
        tensors_.push_back(std::move(tensor));
        file_of_tensor_.push_back(files_.size());
    }
    files_.push_back(std::move(file));
}

void GgufSource::add_shards(const std::filesystem::path& given, const Metadata& given_metadata) {
    const Split split(given_metadata);
    std::unordered_map<std::string, std::uint64_t> shard_of_tensor;
    for (std::uint64_t shard = 0; shard < split.count; ++shard) {
        const std::filesystem::path name = shard_path(given, split, shard);
        if (std::error_code unreadable; !std::filesystem::exists(name, unreadable) && !unreadable) {
            throw Error(name.string(), fmt::format("shard {} of {} is missing", shard + 1, split.count), fetch_all);
        }
        InputFile file(name);
        GgufHeader header = read_gguf(file);
        check_place(file, Split(header.metadata), split, shard);
        for (const TensorInfo& tensor : header.tensors) {
            if (const auto [first, fresh] = shard_of_tensor.emplace(tensor.name, shard); !fresh) {
                throw Error(name.string(), fmt::format("repeats tensor {} of shard {}", tensor.name, first->second + 1),
                            fetch_all);
            }
        }
        add(std::move(file), std::move(header));
    }
    if (split.tensor_count && *split.tensor_count != tensors_.size()) {
        throw Error(given.string(),
                    fmt::format("the {} shards hold {} tensors, but the model has {}", split.count, tensors_.size(),
                                *split.tensor_count),
                    fetch_all);
    }
}

std::vector<std::filesystem::path> GgufSource::files() const {
    std::vector<std::filesystem::path> paths;
    paths.reserve(files_.size());
    for (const InputFile& file : files_) {
        paths.push_back(file.path());
    }
    return paths;
}

void GgufSource::read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const {
    files_[file_of_tensor_[tensor]].read(tensors_[tensor].offset + offset, bytes);
}

}  // namespace quantlane
