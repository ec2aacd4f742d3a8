#include "bench/ggml_peer.h"

#include <dlfcn.h>

#include <cstdint>
#include <string>

#include "formats/error.h"

namespace quantlane {

GgmlPeer::GgmlPeer(const std::filesystem::path& folder, const std::string& library)
    : library_(dlopen((folder / "lib" / library).c_str(), RTLD_NOW)) {
    if (library_ == nullptr) {
        throw Error(folder.string(), dlerror(), "run scripts/fetch");
    }
}

void* GgmlPeer::symbol(const std::string& name) const {
    void* found = dlsym(library_, name.c_str());
    if (found == nullptr) {
        throw Error("ggml", "has no function " + name, "install llama.cpp 9222 with scripts/fetch");
    }
    return found;
}

bool GgmlPeer::knows(const TensorType& type) {
    constexpr std::uint32_t type_count = 42;  // In build 9222.
    return type.id < type_count;
}

bool GgmlPeer::needs_importance(const TensorType& type) const {
    return function<bool(std::uint32_t)>("ggml_quantize_requires_imatrix")(type.id);
}

void GgmlPeer::encode(const TensorType& type, std::span<const float> weights, std::size_t row_length,
                      std::span<const float> importance, std::span<std::byte> blocks) const {
    using Encode = std::size_t(std::uint32_t type, const float* weights, void* blocks, std::int64_t start,
                               std::int64_t rows, std::int64_t row_length, const float* importance);
    function<Encode>("ggml_quantize_chunk")(
        type.id, weights.data(), blocks.data(), 0, static_cast<std::int64_t>(weights.size() / row_length),
        static_cast<std::int64_t>(row_length), importance.empty() ? nullptr : importance.data());
}

std::vector<float> GgmlPeer::decode(const TensorType& type, std::span<const std::byte> blocks) const {
    const std::string name = function<const char*(std::uint32_t)>("ggml_type_name")(type.id);
    std::vector<float> weights(blocks.size() / type.block_bytes * type.block_weights);
    function<void(const void*, float*, std::int64_t)>("dequantize_row_" + name)(
        blocks.data(), weights.data(), static_cast<std::int64_t>(weights.size()));
    return weights;
}

double block_error(std::span<const float> source, std::span<const float> decoded, std::span<const float> importance) {
    double source_squares = 0;
    double decoded_squares = 0;
    double products = 0;
    for (std::size_t i = 0; i < source.size(); ++i) {
        const double share = importance.empty() ? 1 : importance[i % importance.size()];
        source_squares += share * source[i] * source[i];
        decoded_squares += share * decoded[i] * decoded[i];
        products += share * source[i] * decoded[i];
    }
    return 1 - products * products / (source_squares * decoded_squares);
}

}  // namespace quantlane
