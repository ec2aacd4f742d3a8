// The parts that Llama and its descendants share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "lib/import/architecture.h"

namespace quantlane::checkpoint {

// The checkpoint's names for an expert's matrices. {} stands for its number.
struct ExpertNames {
    std::string_view router;
    std::string_view gate;
    std::string_view up;
    std::string_view down;
};

// Starts with the sizes, the embedding, the head and each block's first norm. A family adds the rest of a block.
struct Decoder {
    explicit Decoder(const Config& settings);

    // The runtime has one activation for each family. These are its names in config.json.
    void require_activation(std::string_view key, std::initializer_list<std::string_view> names) const;

    void add(const LayerRule& rule) { model.block_layers.push_back(rule); }

    // `layout` is that of the queries and keys.
    void add_attention(Layout layout, Presence input_bias, Presence output_bias);
    void add_head_norms();
    void add_feed_forward(Presence bias);
    void add_experts(const ExpertNames& names, std::uint32_t expert_inner);

    // 0 for a dense model.
    [[nodiscard]] std::uint32_t experts() const;

    const Config& config;
    Blueprint model;
    std::uint32_t width = 0;
    std::uint32_t inner = 0;
    std::uint32_t heads = 0;
    std::uint32_t kv_heads = 0;
    std::uint32_t head_size = 0;
};

}  // namespace quantlane::checkpoint
