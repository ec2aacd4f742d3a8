#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace quantlane {

// Where a tensor's name puts it, in any family of models. The first number between dots is the layer:
//     blk.3.attn_q.weight                       layer 3, attn_q
//     double_blocks.7.img_attn.qkv.weight       layer 7, double_blocks.*.img_attn.qkv
struct TensorPlace {
    explicit TensorPlace(std::string_view name);

    std::optional<std::uint64_t> layer;
    std::string role;
};

}  // namespace quantlane
