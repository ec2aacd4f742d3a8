#include "lib/import/transposer.h"

#include <algorithm>
#include <cstring>
#include <utility>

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

// Four rows at a time are interleaved, which compilers turn into vector shuffles.
template <class Value>
void transpose_tile(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride) {
    Value quads[tile_side / 4][tile_side][4];
    for (std::size_t quad = 0; quad < tile_side / 4; ++quad) {
        Value rows[4][tile_side];
        for (std::size_t row = 0; row < 4; ++row) {
            std::memcpy(rows[row], from + (4 * quad + row) * from_stride, sizeof rows[row]);
        }
        for (std::size_t column = 0; column < tile_side; ++column) {
            for (std::size_t row = 0; row < 4; ++row) {
                quads[quad][column][row] = rows[row][column];
            }
        }
    }
    for (std::size_t column = 0; column < tile_side; ++column) {
        for (std::size_t quad = 0; quad < tile_side / 4; ++quad) {
            std::memcpy(to + column * to_stride + 4 * quad * sizeof(Value), quads[quad][column], 4 * sizeof(Value));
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
    for (std::size_t top = 0; top < rows; top += tile_side) {
        for (std::size_t left = 0; left < columns; left += tile_side) {
            // The last tile overlaps the one before it.
            const std::size_t row = std::min(top, rows - tile_side);
            const std::size_t column = std::min(left, columns - tile_side);
            // The hardware does not foresee the jump to the tile below.
            for (std::size_t below = row + tile_side; below < std::min(rows, row + 2 * tile_side); ++below) {
                __builtin_prefetch(from + below * from_stride + column * sizeof(Value), 0, 2);
            }
            transpose_tile<Value>(from + row * from_stride + column * sizeof(Value), from_stride,
                                  to + column * to_stride + row * sizeof(Value), to_stride);
        }
    }
}

}  // namespace

// Some columns of every stored row.
class Transposer::Band {
public:
    Band(const StoredTensor& matrix, std::uint64_t first_column, std::uint64_t columns,
         std::shared_ptr<std::byte[]> values)
        : matrix_(matrix),
          first_column_(first_column),
          columns_(columns),
          value_bytes_(value_bytes_of(matrix)),
          stride_(columns * value_bytes_),
          piece_rows_(piece_bytes / stride_ + 1),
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

    // Fills the start of `bytes` with whole columns or with a part of one, and returns how many bytes that took.
    [[nodiscard]] std::size_t copy(std::uint64_t column, std::uint64_t row, std::span<std::byte> bytes) const {
        const std::uint64_t wanted = bytes.size() / value_bytes_;
        const std::uint64_t height = std::min(rows() - row, wanted);
        const std::uint64_t width = height == rows() ? std::min(wanted / height, first_column_ + columns_ - column) : 1;
        const std::byte* from = values_.get() + row * stride_ + (column - first_column_) * value_bytes_;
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
            matrix_.read((row * matrix_.shape[1] + first_column_) * value_bytes_,
                         {values_.get() + row * stride_, rows_at_once * stride_});
        }
    }

    const StoredTensor& matrix_;
    std::uint64_t first_column_;
    std::uint64_t columns_;
    std::uint64_t value_bytes_;
    std::uint64_t stride_;
    std::uint64_t piece_rows_;
    std::vector<Piece> pieces_;
    std::shared_ptr<std::byte[]> values_;
};

// Fresh memory would cost a page fault for every 4 KiB, more than reading and transposing together.
std::shared_ptr<std::byte[]> Transposer::take_buffer() {
    const std::scoped_lock lock(spare_mutex_);
    if (spare_.empty()) {
        spare_.emplace_back(new std::byte[band_bytes_]);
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
