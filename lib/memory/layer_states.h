// What each layer of a language model remembers between tokens, as llama.cpp keeps it. Only metadata is needed.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/gguf/metadata.h"

namespace quantlane {

// A layer may have attention, a recurrent state, both or neither.
struct LayerState {
    std::uint64_t heads = 0;         // Of keys and values. 0 without a cache of its own.
    std::uint64_t key_length = 0;    // Of one head, for one token.
    std::uint64_t value_length = 0;  // 0 in latent attention, where the key serves as the value.
    std::uint64_t window = 0;        // The tokens that it looks back on. 0 for all.
    std::uint64_t recurrent_floats = 0;
};

// Empty for a model that keeps nothing, such as an embedding model. Missing or absurd keys are an Error about `file`.
std::vector<LayerState> layer_states(const Metadata& metadata, std::string_view file);

// llama.cpp loads no weights of blocks from this index on, which only predict further tokens.
std::uint64_t first_skipped_block(const Metadata& metadata, std::string_view file);

}  // namespace quantlane
