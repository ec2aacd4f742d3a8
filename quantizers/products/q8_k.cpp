#include "quantizers/products/q8_k.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "formats/blocks/symmetric.h"

namespace quantlane {
namespace {

struct ActivationBlock {
    float scale;
    std::int8_t codes[256];
    std::int16_t sums[16];  // Of each 16 codes.
};
static_assert(sizeof(ActivationBlock) == blocks::Q8_K::type.block_bytes);

// Magnitudes sort as their bits do, with NaN last. Unlike a loop over floats, this one becomes vector code.
float largest_magnitude(const float* values) {
    std::int32_t bits = 0;
    for (int i = 0; i < 256; ++i) {
        bits = std::max(bits, std::bit_cast<std::int32_t>(values[i]) & 0x7fffffff);
    }
    return std::bit_cast<float>(bits);
}

}  // namespace

bool round_to_q8_k(std::span<const float> values, std::span<std::byte> blocks) {
    for (std::size_t index = 0; index < blocks.size() / sizeof(ActivationBlock); ++index) {
        const float* from = values.subspan(256 * index, 256).data();
        const float peak = largest_magnitude(from);
        if (!std::isfinite(peak)) {
            return false;
        }
        const float factor = peak > 0x1p-120F ? 127 / peak : 0;
        ActivationBlock block{.scale = peak / 127, .codes = {}, .sums = {}};
        for (int i = 0; i < 256; ++i) {
            // The sum rounds to nearest even, and leaves the integer in its low bits.
            block.codes[i] = static_cast<std::int8_t>(std::bit_cast<std::int32_t>(from[i] * factor + 0x1.8p23F));
        }
        for (int group = 0; group < 16; ++group) {
            for (int i = 0; i < 16; ++i) {
                block.sums[group] = static_cast<std::int16_t>(block.sums[group] + block.codes[16 * group + i]);
            }
        }
        std::memcpy(&blocks[index * sizeof block], &block, sizeof block);
    }
    return true;
}

}  // namespace quantlane
