// Each family of searches is a file of its own, so that they compile side by side.
#pragma once

#include "quantizers/search/block.h"

#include "formats/registry.h"

namespace quantlane::QUANTLANE_BACKEND {

using BlockEncoder = void (*)(const Block& block, Ints* words);

// By place in the registry; null for the types of other families.
using BlockEncoders = std::array<BlockEncoder, tensor_types.size()>;

extern const BlockEncoders linear_encoders;
extern const BlockEncoders grid_encoders;
extern const BlockEncoders ternary_encoders;

inline BlockEncoder block_encoder(std::size_t type) {
    for (const BlockEncoders* family : {&linear_encoders, &grid_encoders, &ternary_encoders}) {
        if ((*family)[type] != nullptr) {
            return (*family)[type];
        }
    }
    return nullptr;
}

bool encode_rows(const Feedback& feedback, std::span<const float> weights, std::span<std::byte> blocks, Effort effort);

// The call finds the searches that the including file has, which taking their address here would not.
template <class Format>
void encode_tile(const Block& block, Ints* __restrict words) {
    encode_block<Format>(block, words);
}

// `Families` are the bases of the formats to take. A format is left out if no search accepts it.
template <class Format, class... Families>
constexpr BlockEncoder encoder_of() {
    if constexpr ((std::derived_from<Format, Families> || ...)) {
        if constexpr (HasSearch<Format>) {
            return &encode_tile<Format>;
        }
    }
    return nullptr;
}

template <class... Families, class... Formats>
constexpr BlockEncoders encoders_of(FormatList<Formats...> /*registry*/) {
    return {encoder_of<Formats, Families...>()...};
}

}  // namespace quantlane::QUANTLANE_BACKEND
