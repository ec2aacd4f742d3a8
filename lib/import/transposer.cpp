#include "lib/import/transposer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

#include "formats/io/huge_pages.h"
#include "formats/portable.h"

namespace quantlane::checkpoint {
namespace {

constexpr std::size_t bands_kept = 2;
constexpr std::size_t piece_bytes = 256U << 10U;

std::uint64_t value_bytes_of(const StoredTensor& matrix) {
    return matrix.type().block_bytes;
}

// Strides are in bytes. `rows` and `columns` are those of `from`.
template <class Value>
void transpose_values(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride,
                      std::size_t rows, std::size_t columns) {
    for (std::size_t column = 0; column < columns; ++column) {
        for (std::size_t row = 0; row < rows; ++row) {
            std::memcpy(to + column * to_stride + row * sizeof(Value),
                        from + row * from_stride + column * sizeof(Value), sizeof(Value));
        }
    }
}

constexpr std::size_t tile_side = 16;

// Every CPU has vectors of 16 bytes. Left to themselves, compilers move the values one by one.
using Words = std::uint32_t __attribute__((vector_size(16)));
using Halves = std::uint16_t __attribute__((vector_size(16)));

std::array<Words, 2> interleave(Words a, Words b) {
    return {__builtin_shufflevector(a, b, 0, 4, 1, 5), __builtin_shufflevector(a, b, 2, 6, 3, 7)};
}

std::array<Halves, 2> interleave(Halves a, Halves b) {
    return {__builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11),
            __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15)};
}

// Transposes as many rows as a vector has values. Each round moves one bit of the row's number into the column's.
template <class Value>
void transpose_square(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride) {
    using Vector = std::conditional_t<sizeof(Value) == 4, Words, Halves>;
    constexpr std::size_t side = sizeof(Vector) / sizeof(Value);
    std::array<Vector, side> rows{};
    QUANTLANE_UNROLL
    for (std::size_t row = 0; row < side; ++row) {
        std::memcpy(&rows[row], from + row * from_stride, sizeof(Vector));
    }
    QUANTLANE_UNROLL
    for (std::size_t bit = 1; bit < side; bit *= 2) {
        const std::array<Vector, side> before = rows;
        QUANTLANE_UNROLL
        for (std::size_t row = 0; row < side / 2; ++row) {
            const std::array<Vector, 2> pair = interleave(before[row], before[row + side / 2]);
            rows[2 * row] = pair[0];
            rows[2 * row + 1] = pair[1];
        }
    }
    QUANTLANE_UNROLL
    for (std::size_t row = 0; row < side; ++row) {
        std::memcpy(to + row * to_stride, &rows[row], sizeof(Vector));
    }
}

template <class Value>
void transpose_tile(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride) {
    constexpr std::size_t line = tile_side * sizeof(Value);
    constexpr std::size_t side = 16 / sizeof(Value);
    alignas(line) std::byte tile[tile_side][line];
    QUANTLANE_UNROLL
    for (std::size_t row = 0; row < tile_side; ++row) {
        std::memcpy(tile[row], from + row * from_stride, line);
    }
    for (std::size_t column = 0; column < tile_side; column += side) {
        QUANTLANE_UNROLL
        for (std::size_t row = 0; row < tile_side; row += side) {
            transpose_square<Value>(&tile[0][0] + row * line + column * sizeof(Value), line,
                                    to + column * to_stride + row * sizeof(Value), to_stride);
        }
    }
}

// Strides are often multiples of 4 KiB, so a column's cache lines evict each other. A tile touches each only once.
template <class Value>
void transpose(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride, std::size_t rows,
               std::size_t columns) {
    if (rows < tile_side || columns < tile_side) {
        transpose_values<Value>(from, from_stride, to, to_stride, rows, columns);
        return;
    }
    for (std::size_t left = 0; left < columns; left += tile_side) {
        for (std::size_t top = 0; top < rows; top += tile_side) {
            // The last tile overlaps the one before it.
            const std::size_t row = std::min(top, rows - tile_side);
            const std::size_t column = std::min(left, columns - tile_side);
            // The hardware does not foresee writes that lie a whole column apart.
            for (std::size_t ahead = column + 2 * tile_side; ahead < std::min(columns, column + 3 * tile_side);
                 ++ahead) {
                __builtin_prefetch(to + ahead * to_stride + row * sizeof(Value), 1, 2);
            }
            transpose_tile<Value>(from + row * from_stride + column * sizeof(Value), from_stride,
                                  to + column * to_stride + row * sizeof(Value), to_stride);
        }
    }
}

}  // namespace

void Transposer::FreeBand::operator()(std::byte* buffer) const {
    free_huge(buffer);
}

// Some columns of every stored row, transposed.
class Transposer::Band {
public:
    Band(const StoredTensor& matrix, std::uint64_t first_column, std::uint64_t columns,
         std::shared_ptr<std::byte[]> values)
        : matrix_(matrix),
          first_column_(first_column),
          columns_(columns),
          value_bytes_(value_bytes_of(matrix)),
          stride_(columns * value_bytes_),
          piece_rows_((piece_bytes / stride_ / tile_side + 1) * tile_side),
          pieces_((rows() + piece_rows_ - 1) / piece_rows_),
          values_(std::move(values)) {}

    [[nodiscard]] bool holds(const StoredTensor& matrix, std::uint64_t column) const {
        return &matrix == &matrix_ && first_column_ <= column && column < first_column_ + columns_;
    }

    // First the pieces that no other thread is reading, then a wait for the rest.
    void load() {
        for (const bool wait : {false, true}) {
            for (std::size_t index = 0; index < pieces_.size(); ++index) {
                Piece& piece = pieces_[index];
                const auto lock =
                    wait ? std::unique_lock(piece.mutex) : std::unique_lock(piece.mutex, std::try_to_lock);
                if (lock.owns_lock() && !piece.loaded) {
                    read_rows(index * piece_rows_, std::min(rows(), (index + 1) * piece_rows_));
                    piece.loaded = true;
                }
            }
        }
    }

    // Fills the start of `bytes` from `offset` in the transposed matrix, and returns how many bytes this band had.
    [[nodiscard]] std::size_t copy(std::uint64_t offset, std::span<std::byte> bytes) const {
        const std::uint64_t start = offset - first_column_ * rows() * value_bytes_;
        const std::size_t count = std::min<std::uint64_t>(bytes.size(), rows() * stride_ - start);
        std::memcpy(bytes.data(), values_.get() + start, count);
        return count;
    }

    // Counts bytes that were copied, and tells whether the band has now been read through.
    bool used_up_by(std::size_t bytes) { return (used_ += bytes) >= rows() * stride_; }

private:
    struct Piece {
        std::mutex mutex;
        bool loaded = false;
    };

    [[nodiscard]] std::uint64_t rows() const { return matrix_.shape[0]; }

    // They are transposed while they are still in this core's cache.
    void read_rows(std::uint64_t first, std::uint64_t end) {
        const auto stored = std::make_unique_for_overwrite<std::byte[]>((end - first) * stride_);
        const std::uint64_t rows_at_once = columns_ == matrix_.shape[1] ? end - first : 1;
        for (std::uint64_t row = first; row < end; row += rows_at_once) {
            matrix_.read((row * matrix_.shape[1] + first_column_) * value_bytes_,
                         {stored.get() + (row - first) * stride_, rows_at_once * stride_});
        }
        const auto turn = value_bytes_ == 2 ? transpose<std::uint16_t> : transpose<std::uint32_t>;
        turn(stored.get(), stride_, values_.get() + first * value_bytes_, rows() * value_bytes_, end - first, columns_);
    }

    const StoredTensor& matrix_;
    std::uint64_t first_column_;
    std::uint64_t columns_;
    std::uint64_t value_bytes_;
    std::uint64_t stride_;
    std::uint64_t piece_rows_;
    std::vector<Piece> pieces_;
    std::shared_ptr<std::byte[]> values_;
    std::atomic<std::uint64_t> used_ = 0;
};

// Fresh memory would cost a page fault for every 4 KiB, more than reading and transposing together.
std::shared_ptr<std::byte[]> Transposer::take_buffer() {
    const std::scoped_lock lock(spare_mutex_);
    if (spare_.empty()) {
        // A tile writes 16 cache lines that lie a column apart. So each should be one whole line, and their pages few.
        spare_.emplace_back(allocate_huge(band_bytes_));
    }
    std::byte* buffer = spare_.back().release();
    spare_.pop_back();
    return {buffer, [this](std::byte* returned) {
                const std::scoped_lock held(spare_mutex_);
                spare_.emplace_back(returned);
            }};
}

std::shared_ptr<Transposer::Band> Transposer::band_with(const StoredTensor& matrix, std::uint64_t column) {
    const std::scoped_lock lock(mutex_);
    for (const std::shared_ptr<Band>& band : recent_) {
        if (band->holds(matrix, column)) {
            return band;
        }
    }
    if (recent_.size() == bands_kept) {
        recent_.erase(recent_.begin());
    }
    const std::uint64_t column_bytes = matrix.type().bytes_for(matrix.shape[0]);
    const std::uint64_t width = band_bytes_ / column_bytes;
    const std::uint64_t first = column / width * width;
    return recent_.emplace_back(
        std::make_shared<Band>(matrix, first, std::min(width, matrix.shape[1] - first), take_buffer()));
}

void Transposer::read(const StoredTensor& matrix, std::uint64_t offset, std::span<std::byte> bytes) {
    while (!bytes.empty()) {
        const std::uint64_t column = offset / value_bytes_of(matrix) / matrix.shape[0];
        const std::shared_ptr<Band> band = band_with(matrix, column);
        band->load();
        const std::size_t copied = band->copy(offset, bytes);
        // The next band then gets this buffer, which is still in the cache.
        if (band->used_up_by(copied)) {
            const std::scoped_lock lock(mutex_);
            std::erase(recent_, band);
        }
        offset += copied;
        bytes = bytes.subspan(copied);
    }
}

}  // namespace quantlane::checkpoint
