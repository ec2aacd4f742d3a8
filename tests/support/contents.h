#pragma once

#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

#include "lib/source/gguf_source.h"

namespace quantlane::test {

// Each tensor's name, shape, type and bytes, in order, from one file or from all of a model's shards.
inline auto tensors_of(const std::filesystem::path& path) {
    const GgufSource source(path);
    std::vector<std::tuple<std::string, std::vector<std::uint64_t>, std::string_view, std::vector<std::byte>>> tensors;
    for (const TensorInfo& tensor : source.tensors()) {
        std::vector<std::byte> bytes(tensor.bytes());
        source.read(tensors.size(), 0, bytes);
        tensors.emplace_back(tensor.name, tensor.shape, tensor.type->name, std::move(bytes));
    }
    return tensors;
}

}  // namespace quantlane::test
