#include "lib/inspect/byte_order.h"

#include <algorithm>
#include <array>

#include "formats/registry.h"

namespace quantlane {
namespace {

// The block types that have a big-endian form, and the run of f16 numbers that it swaps.
struct SwappedHalves {
    TensorType type;
    int first_bit;
    int count;
};

constexpr std::array swapped_halves{
    SwappedHalves{blocks::Q4_0::type, blocks::Q4_0::scale.low.start, 1},
    SwappedHalves{blocks::Q8_0::type, blocks::Q8_0::scale.low.start, 1},
    SwappedHalves{blocks::Q4_K::type, blocks::Q4_K::scale.low.start, 2},
    SwappedHalves{blocks::Q6_K::type, blocks::Q6_K::scale.low.start, 1},
    SwappedHalves{blocks::MXFP4::type, 0, 0},
};

}  // namespace

bool has_big_endian_form(const TensorType& type) {
    return !type.is_quantized() || std::ranges::count(swapped_halves, type, &SwappedHalves::type) > 0;
}

void swap_byte_order(const TensorType& type, std::span<std::byte> blocks) {
    const auto* const halves = std::ranges::find(swapped_halves, type, &SwappedHalves::type);
    for (std::size_t start = 0; start < blocks.size(); start += type.block_bytes) {
        const std::span block = blocks.subspan(start, type.block_bytes);
        if (halves == swapped_halves.end()) {
            std::ranges::reverse(block);
            continue;
        }
        for (int i = 0; i < halves->count; ++i) {
            std::ranges::reverse(block.subspan(halves->first_bit / 8 + 2 * i, 2));
        }
    }
}

}  // namespace quantlane
