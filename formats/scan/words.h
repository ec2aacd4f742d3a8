// Reads a layout's fields from one block in memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "formats/registry.h"

namespace quantlane {

template <class Format>
class BlockWords {
public:
    explicit BlockWords(const std::byte* block) {
        // Word by word, so that the compiler drops those that are never read.
#pragma GCC unroll 128
        for (std::size_t word = 0; word < std::tuple_size_v<decltype(words_)>; ++word) {
            std::uint32_t bits = 0;
            std::memcpy(&bits, block + 4 * word, std::min<std::size_t>(4, Format::type.block_bytes - 4 * word));
            words_[word] = bits;
        }
    }

    template <Field field>
    [[nodiscard]] int read(int index = 0) const {
        return static_cast<int>(read_field<field>(words_.data(), index));
    }

    [[nodiscard]] const std::uint32_t* data() const {
        return words_.data();
    }

    // The bits of the f16 `scale`, which a grid type may hold in pieces.
    [[nodiscard]] int scale_bits() const {
        int bits = 0;
        for (int piece = 0; piece < blocks::scale_pieces<Format>; ++piece) {
            bits |= read<Format::scale>(piece) << (piece * Format::scale.low.width);
        }
        return bits;
    }

private:
    std::array<std::uint32_t, (Format::type.block_bytes + 3) / 4> words_;
};

}  // namespace quantlane
