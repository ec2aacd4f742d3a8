#include "lib/import/transposer.h"

#include <algorithm>
#include <cstring>

namespace quantlane::checkpoint {
namespace {

constexpr std::size_t bands_kept = 2;
constexpr std::size_t piece_bytes = 256U << 10U;

std::uint64_t value_bytes_of(const StoredTensor& matrix) {
    return matrix.bytes / (matrix.shape[0] * matrix.shape[1]);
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

// Strides are often multiples of 4 KiB, so a column's cache lines evict each other. Each is therefore touched once,
// as a row of a tile.
template <class Value>
void transpose(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride, std::size_t rows,
               std::size_t columns) {
    constexpr std::size_t side = 16;
    for (std::size_t row = 0; row < rows; row += side) {
        for (std::size_t column = 0; column < columns; column += side) {
            const std::byte* source = from + row * from_stride + column * sizeof(Value);
            std::byte* target = to + column * to_stride + row * sizeof(Value);
            if (row + side > rows || column + side > columns) {
                transpose_values<Value>(source, from_stride, target, to_stride, std::min(side, rows - row),
                                        std::min(side, columns - column));
                continue;
            }
            std::byte tile[side * side * sizeof(Value)];
            constexpr std::size_t tile_stride = side * sizeof(Value);
            for (std::size_t i = 0; i < side; ++i) {
                std::memcpy(tile + i * tile_stride, source + i * from_stride, tile_stride);
            }
            transpose_values<Value>(tile, tile_stride, target, to_stride, side, side);
        }
    }
}

}  // namespace

// Some columns of every stored row.
class Transposer::Band {
public:
    Band(const StoredTensor& matrix, std::uint64_t first_column, std::uint64_t columns)
        : matrix_(matrix),
          first_column_(first_column),
          columns_(columns),
          value_bytes_(value_bytes_of(matrix)),
          stride_(columns * value_bytes_),
          piece_rows_(piece_bytes / stride_ + 1),
          pieces_((rows() + piece_rows_ - 1) / piece_rows_),
          values_(new std::byte[rows() * stride_]) {}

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

    // Fills the start of `bytes` with whole columns or with a part of one, and returns how many bytes that took.
    [[nodiscard]] std::size_t copy(std::uint64_t column, std::uint64_t row, std::span<std::byte> bytes) const {
        const std::uint64_t wanted = bytes.size() / value_bytes_;
        const std::uint64_t height = std::min(rows() - row, wanted);
        const std::uint64_t width = height == rows() ? std::min(wanted / height, first_column_ + columns_ - column) : 1;
        const std::byte* from = &values_[row * stride_ + (column - first_column_) * value_bytes_];
        const auto turn = value_bytes_ == 2 ? transpose<std::uint16_t> : transpose<std::uint32_t>;
        turn(from, stride_, bytes.data(), height * value_bytes_, height, width);
        return height * width * value_bytes_;
    }

private:
    struct Piece {
        std::mutex mutex;
        bool loaded = false;
    };

    [[nodiscard]] std::uint64_t rows() const { return matrix_.shape[0]; }

    void read_rows(std::uint64_t first, std::uint64_t end) {
        const std::uint64_t rows_at_once = columns_ == matrix_.shape[1] ? end - first : 1;
        for (std::uint64_t row = first; row < end; row += rows_at_once) {
            matrix_.file->read(matrix_.offset + (row * matrix_.shape[1] + first_column_) * value_bytes_,
                               {&values_[row * stride_], rows_at_once * stride_});
        }
    }

    const StoredTensor& matrix_;
    std::uint64_t first_column_;
    std::uint64_t columns_;
    std::uint64_t value_bytes_;
    std::uint64_t stride_;
    std::uint64_t piece_rows_;
    std::vector<Piece> pieces_;
    std::unique_ptr<std::byte[]> values_;  // Not a vector, which would first fill it with zeros.
};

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
    const std::uint64_t column_bytes = matrix.bytes / matrix.shape[1];
    const std::uint64_t width = std::max<std::uint64_t>(band_bytes_ / column_bytes, 1);
    const std::uint64_t first = column / width * width;
    return recent_.emplace_back(std::make_shared<Band>(matrix, first, std::min(width, matrix.shape[1] - first)));
}

void Transposer::read(const StoredTensor& matrix, std::uint64_t offset, std::span<std::byte> bytes) {
    while (!bytes.empty()) {
        const std::uint64_t value = offset / value_bytes_of(matrix);
        const std::uint64_t column = value / matrix.shape[0];
        const std::shared_ptr<Band> band = band_with(matrix, column);
        band->load();
        const std::size_t copied = band->copy(column, value % matrix.shape[0], bytes);
        offset += copied;
        bytes = bytes.subspan(copied);
    }
}

}  // namespace quantlane::checkpoint
