// A tile is one block in each lane. This file moves tiles between memory and lanes.
#pragma once

#include "quantizers/lanes/floats.h"
#include "quantizers/search/block.h"

namespace quantlane::QUANTLANE_BACKEND {

inline constexpr int most_block_weights = 256;
inline constexpr int most_block_words = 76;  // Whole fours.

QUANTLANE_INLINE int lanes_used(std::size_t first_block, std::size_t block_count) {
    return static_cast<int>(std::min<std::size_t>(lane_count, block_count - first_block));
}

QUANTLANE_INLINE void clear_words(const TensorType& type, Ints* words) {
    for (int word = 0; word < (type.block_bytes + 15) / 16 * 4; ++word) {
        words[word] = 0;
    }
}

// Where each lane's data is. In the last tile, spare lanes repeat the last block.
template <class Byte>
struct Rows {
    Byte* starts[lane_count];

    Rows() = default;
    QUANTLANE_INLINE Rows(Byte* first, std::size_t stride, int used_lanes) {
        for (int lane = 0; lane < lane_count; ++lane) {
            starts[lane] = first + stride * std::min(lane, used_lanes - 1);
        }
    }
};

QUANTLANE_INLINE void load_weights(FloatType type, const Rows<const std::byte>& rows, int count, Floats* weights) {
    const std::size_t bytes = count * size_of(type);
    for (std::size_t offset = 0; offset < bytes; offset += 16) {
        Ints words[4];
        load_four_words(rows.starts, offset, words);
        weights = widen_words<4>(type, words, weights);
    }
}

QUANTLANE_INLINE void store_weights(const Floats* weights, int count, const Rows<std::byte>& rows) {
    for (int i = 0; i < count; i += 4) {
        const Ints words[4] = {bits_of(weights[i]), bits_of(weights[i + 1]), bits_of(weights[i + 2]),
                               bits_of(weights[i + 3])};
        store_four_words(words, rows.starts, i * sizeof(float));
    }
}

// Words move 16 bytes at a time, which can reach past a block's end. So the end of a run goes through a buffer.
class BlockRun {
public:
    QUANTLANE_INLINE BlockRun(const TensorType& type, std::size_t bytes)
        : block_bytes_(type.block_bytes), fours_((type.block_bytes + 15) / 16), bytes_(bytes) {}

    QUANTLANE_INLINE void load(const std::byte* run, std::size_t first_block, int used_lanes, Ints* words) {
        const std::byte* from = run + first_block * block_bytes_;
        if (near_end(first_block)) {
            std::memcpy(buffer_, from, used_lanes * block_bytes_);
            from = buffer_;
        }
        const Rows rows(from, block_bytes_, used_lanes);
        for (std::size_t four = 0; four < fours_; ++four) {
            load_four_words(rows.starts, 16 * four, words + 4 * four);
        }
    }

    QUANTLANE_INLINE void store(const Ints* words, std::byte* run, std::size_t first_block, int used_lanes) {
        std::byte* to = run + first_block * block_bytes_;
        if (block_bytes_ < 16) {
            store_four_words(words, Rows(buffer_, 16, lane_count).starts, 0);
            for (std::ptrdiff_t lane = 0; lane < used_lanes; ++lane) {
                std::memcpy(to + lane * block_bytes_, buffer_ + 16 * lane, block_bytes_);
            }
            return;
        }
        const Rows rows(near_end(first_block) ? buffer_ : to, block_bytes_, lane_count);
        // Backwards, so that what spills into the next block is overwritten.
        for (std::size_t four = fours_; four-- > 0;) {
            store_four_words(words + 4 * four, rows.starts, 16 * four);
        }
        if (near_end(first_block)) {
            std::memcpy(to, buffer_, used_lanes * block_bytes_);
        }
    }

private:
    [[nodiscard]] QUANTLANE_INLINE bool near_end(std::size_t first_block) const {
        return (first_block + lane_count) * block_bytes_ + 16 > bytes_;
    }

    std::size_t block_bytes_;
    std::size_t fours_;
    std::size_t bytes_;
    std::byte buffer_[lane_count * most_block_words * 4] = {};
};

// Walks through a slab's importance, block by block.
class ImportanceWalk {
public:
    QUANTLANE_INLINE ImportanceWalk(const Slab& slab, int block_weights) : slab_(slab), block_weights_(block_weights) {
        if (!slab.importance.empty()) {
            row_ = slab.importance.data() + slab.first_weight / slab.matrix_weights * slab.row_length;
            column_ = slab.first_weight % slab.row_length;
            left_in_matrix_ = slab.matrix_weights - slab.first_weight % slab.matrix_weights;
        }
    }

    // Loads the next tile's importance and normalises it.
    QUANTLANE_INLINE Floats load(int used_lanes, Floats* importance) {
        Rows<const std::byte> rows;
        for (int lane = 0; lane < lane_count; ++lane) {
            rows.starts[lane] = lane < used_lanes ? next_block() : rows.starts[0];
        }
        load_weights(FloatType::f32, rows, block_weights_, importance);
        return normalise_importance(importance, block_weights_);
    }

private:
    QUANTLANE_INLINE const std::byte* next_block() {
        const float* start = row_ + column_;
        column_ += block_weights_;
        column_ = column_ == slab_.row_length ? 0 : column_;
        left_in_matrix_ -= block_weights_;
        if (left_in_matrix_ == 0) {
            row_ += slab_.row_length;
            left_in_matrix_ = slab_.matrix_weights;
        }
        return reinterpret_cast<const std::byte*>(start);
    }

    const Slab& slab_;
    int block_weights_;
    const float* row_ = nullptr;
    std::uint64_t column_ = 0;
    std::uint64_t left_in_matrix_ = 0;
};

}  // namespace quantlane::QUANTLANE_BACKEND
