#include "bench/ggml_peer.h"

#include <dlfcn.h>

#include <cstdint>
#include <string>

#include "formats/error.h"

namespace quantlane {
namespace {

template <class Function>
Function* function_of(void* library, const std::string& name) {
    void* symbol = dlsym(library, name.c_str());
    if (symbol == nullptr) {
        throw Error("libggml-base", "has no function " + name, "install llama.cpp 9222 with scripts/fetch");
    }
    return reinterpret_cast<Function*>(symbol);
}

}  // namespace

GgmlPeer::GgmlPeer(const std::filesystem::path& folder)
    : library_(dlopen((folder / "lib/libggml-base.so").c_str(), RTLD_NOW)) {
    if (library_ == nullptr) {
        throw Error(folder.string(), dlerror(), "run scripts/fetch");
    }
}

bool GgmlPeer::knows(const TensorType& type) {
    constexpr std::uint32_t type_count = 42;  // In build 9222.
    return type.id < type_count;
}

bool GgmlPeer::needs_importance(const TensorType& type) const {
    return function_of<bool(std::uint32_t)>(library_, "ggml_quantize_requires_imatrix")(type.id);
}

void GgmlPeer::encode(const TensorType& type, std::span<const float> weights, std::size_t row_length,
                      std::span<const float> importance, std::span<std::byte> blocks) const {
    using Encode = std::size_t(std::uint32_t type, const float* weights, void* blocks, std::int64_t start,
                               std::int64_t rows, std::int64_t row_length, const float* importance);
    function_of<Encode>(library_, "ggml_quantize_chunk")(
        type.id, weights.data(), blocks.data(), 0, static_cast<std::int64_t>(weights.size() / row_length),
        static_cast<std::int64_t>(row_length), importance.empty() ? nullptr : importance.data());
}

std::vector<float> GgmlPeer::decode(const TensorType& type, std::span<const std::byte> blocks) const {
    const std::string name = function_of<const char*(std::uint32_t)>(library_, "ggml_type_name")(type.id);
    std::vector<float> weights(blocks.size() / type.block_bytes * type.block_weights);
    function_of<void(const void*, float*, std::int64_t)>(library_, "dequantize_row_" + name)(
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
