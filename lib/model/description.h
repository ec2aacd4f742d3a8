// One description of a transformer, which every architecture that we run fills in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "lib/source/source.h"

namespace quantlane::model {

enum class Positions : std::uint8_t {
    learned,          // A row of position_embd is added to the embedding.
    rope_neighbours,  // Values 2i and 2i + 1 of each head turn together.
    rope_halves,      // Values i and i + pairs do.
};

// A weight and its bias, as places in Source::tensors(). A part that the model lacks has neither.
struct Part {
    std::optional<std::size_t> weight{};
    std::optional<std::size_t> bias{};
};

template <class Norm, class Linear>
struct Block {
    Norm attention_norm;
    Linear qkv;  // Either this or the next three.
    Linear query;
    Linear key;
    Linear value;
    Norm query_norm;  // Over each head, if present.
    Norm key_norm;
    Linear attention_output;

    Norm ffn_norm;
    Linear router;  // With it, the next three hold a matrix for each expert.
    Linear gate;    // With it the activation is SiLU, and without it GELU.
    Linear up;
    Linear down;
};

struct Rope {
    std::vector<double> frequencies;  // Radians a position, for each pair that turns.
    double gain = 1;
    Part divisors;  // Of the frequencies.
};

struct Description {
    std::size_t vocabulary = 0;
    std::size_t context = 0;  // As trained.
    std::size_t width = 0;
    std::size_t heads = 0;
    std::size_t kv_heads = 0;
    std::size_t head_size = 0;
    std::size_t experts = 0;
    std::size_t experts_used = 0;

    bool centred_norm = false;  // LayerNorm, not RMS.
    float epsilon = 0;
    Positions positions = Positions::learned;
    Rope rope;

    Part embedding;
    Part position_embedding;
    std::vector<Block<Part, Part>> blocks;
    Part output_norm;
    Part head;  // Its weight is the embedding's if the two are tied.
};

// Whether describe() knows the model's architecture.
bool can_run(const Source& source);

// Checks every setting and shape. Another architecture is an Error, and so is a tensor that the pass would not use.
Description describe(const Source& source);

}  // namespace quantlane::model
