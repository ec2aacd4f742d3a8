#include "lib/memory/cache_size.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "formats/registry.h"
#include "lib/common/text.h"
#include "lib/common/word_list.h"
#include "lib/memory/layer_states.h"

namespace quantlane {
namespace {

constexpr std::string_view cache_types = "F32 F16 BF16 Q8_0 Q5_1 Q5_0 Q4_1 Q4_0 IQ4_NL";
constexpr std::uint32_t token_step = 256;                              // llama.cpp rounds every cache up to this.
constexpr std::uint64_t largest_in_a_layer = std::uint64_t{1} << 48U;  // Bytes. No sum of these overflows.

std::uint64_t head_bytes(const TensorType& type, std::uint64_t length, std::string_view file) {
    if (!type.fits(length)) {
        throw Error(file,
                    fmt::format("has heads of {} values, but a {} cache needs a multiple of {}", length, type.name,
                                type.block_weights),
                    "choose F16 or BF16 for the cache");
    }
    return type.bytes_for(length);
}

std::string_view attention_kind(const LayerState& layer) {
    if (layer.value_length == 0) {
        return "latent attention";
    }
    return layer.window > 0 ? "sliding window" : "attention";
}

// A window needs room for the batch that is being added, too.
std::uint64_t tokens_kept(const LayerState& layer, const CacheSettings& settings) {
    const std::uint64_t each = align_up(align_up(settings.context, token_step) / settings.sequences, token_step);
    if (layer.window == 0 || settings.full_windows) {
        return each;
    }
    return std::min(each, align_up(layer.window + settings.micro_batch, token_step));
}

}  // namespace

const TensorType& cache_type_named(std::string_view name, std::string_view option) {
    const std::string upper = upper_case(name);
    if (!has_word(cache_types, upper)) {
        throw Error(option, fmt::format("a cache cannot have the type '{}'", name),
                    fmt::format("choose one of {}", cache_types));
    }
    return type_named(upper);
}

CacheSize cache_size(const Metadata& metadata, const CacheSettings& settings, std::string_view file) {
    CacheSize size;
    const auto add_layer = [&](std::string_view kind, std::uint64_t tokens, std::uint64_t count, std::uint64_t unit) {
        if (unit > 0 && count > largest_in_a_layer / unit) {
            throw Error(file, fmt::format("one layer's cache would take over {} bytes", largest_in_a_layer),
                        "check the context length and the model's metadata");
        }
        auto part = std::ranges::find(size.parts, kind, &CachePart::kind);
        if (part == size.parts.end()) {
            part = size.parts.insert(part, {kind, 0, tokens});
        }
        ++part->layers;
        part->bytes += count * unit;
        size.bytes += count * unit;
    };
    for (const LayerState& layer : layer_states(metadata, file)) {
        if (layer.heads > 0) {
            const std::uint64_t tokens = tokens_kept(layer, settings);
            add_layer(attention_kind(layer), tokens, tokens * settings.sequences,
                      layer.heads * (head_bytes(*settings.key_type, layer.key_length, file) +
                                     head_bytes(*settings.value_type, layer.value_length, file)));
        }
        if (layer.recurrent_floats > 0) {
            add_layer("recurrent", 0, layer.recurrent_floats, sizeof(float) * settings.sequences);
        }
    }
    std::ranges::sort(size.parts, {}, &CachePart::kind);
    return size;
}

}  // namespace quantlane
