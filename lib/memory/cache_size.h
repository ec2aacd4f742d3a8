// The memory that llama.cpp sets aside for a model's context: the KV cache and recurrent states.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/tensor_type.h"

namespace quantlane {

// One of the types that llama.cpp's cache can have, in any letter case. Any other is an Error about `option`.
const TensorType& cache_type_named(std::string_view name, std::string_view option);

// The defaults are llama.cpp's.
struct CacheSettings {
    std::uint32_t context = 0;  // Tokens, which the sequences divide among them.
    const TensorType* key_type = &cache_type_named("F16", {});
    const TensorType* value_type = key_type;
    std::uint32_t sequences = 1;  // At least 1.
    std::uint32_t micro_batch = 512;
    bool full_windows = false;  // Layers with a sliding window keep the whole context all the same.
};

// The layers of one kind.
struct CachePart {
    std::string_view kind;  // attention, sliding window, latent attention or recurrent.
    std::uint64_t layers = 0;
    std::uint64_t tokens = 0;  // That each sequence has room for. 0 in recurrent layers.
    std::uint64_t bytes = 0;
};

struct CacheSize {
    std::vector<CachePart> parts;
    std::uint64_t bytes = 0;
};

// It is an Error about `file` if the metadata is not a language model's, or if its heads do not fit a cache type.
CacheSize cache_size(const Metadata& metadata, const CacheSettings& settings, std::string_view file);

}  // namespace quantlane
