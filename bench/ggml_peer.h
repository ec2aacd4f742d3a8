// llama.cpp's encoders and decoders, loaded from its libggml-base at run time. Benchmarks and tests use them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "formats/tensor_type.h"

namespace quantlane {

class GgmlPeer {
public:
    // The folder that scripts/fetch installs the peer in. The library stays loaded.
    explicit GgmlPeer(const std::filesystem::path& folder, const std::string& library = "libggml-base.so");

    [[nodiscard]] static bool knows(const TensorType& type);
    [[nodiscard]] bool needs_importance(const TensorType& type) const;

    // The first call for a grid type also builds its tables, which takes seconds.
    void encode(const TensorType& type, std::span<const float> weights, std::size_t row_length,
                std::span<const float> importance, std::span<std::byte> blocks) const;

    [[nodiscard]] std::vector<float> decode(const TensorType& type, std::span<const std::byte> blocks) const;

    template <class Function>
    [[nodiscard]] Function* function(const std::string& name) const {
        return reinterpret_cast<Function*>(symbol(name));
    }

private:
    [[nodiscard]] void* symbol(const std::string& name) const;

    void* library_;
};

// 1 - cos^2 between two matrices, weighted by each column's importance if that is given. It ignores the overall
// scale, which encoders move on purpose.
double block_error(std::span<const float> source, std::span<const float> decoded, std::span<const float> importance);

}  // namespace quantlane
