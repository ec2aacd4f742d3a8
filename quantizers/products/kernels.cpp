// Runs the slices' products over rows. Each of a chunk's 16 lanes has its own total on every back end, and the totals
// are added in one order, so the bits are the same.
#include "quantizers/products/kernels.h"

#include <vector>

#include "quantizers/products/slices.h"

namespace quantlane::QUANTLANE_BACKEND {
namespace {

constexpr int widest_batch = 4;
constexpr std::size_t prefetch_bytes = 4096;

// A row's chunks. A short last one is copied and padded with zeros, whose scales of zero add nothing.
class Chunks {
public:
    explicit Chunks(const BlockRows& rows)
        : chunk_bytes_(rows.type->bytes_for(chunk_weights)),
          whole_(rows.length / chunk_weights),
          rest_bytes_(rows.type->bytes_for(rows.length % chunk_weights)) {
        if (rest_bytes_ > 0) {
            padded_.resize(chunk_bytes_);
        }
    }

    [[nodiscard]] std::size_t count() const { return whole_ + (rest_bytes_ > 0 ? 1 : 0); }

    QUANTLANE_INLINE const std::byte* at(const std::byte* row, std::size_t index) {
        const std::byte* chunk = row + index * chunk_bytes_;
        // The hardware's own prefetch stops at the end of each page. This one may point anywhere.
        const auto ahead = reinterpret_cast<std::uintptr_t>(chunk) + prefetch_bytes;
        QUANTLANE_UNROLL
        for (std::size_t line = 0; line < 4; ++line) {
            __builtin_prefetch(
                reinterpret_cast<const void*>(ahead + line * chunk_bytes_ / 4));  // NOLINT(performance-no-int-to-ptr)
        }
        if (index < whole_) [[likely]] {
            return chunk;
        }
        std::memcpy(padded_.data(), chunk, rest_bytes_);
        return padded_.data();
    }

private:
    std::size_t chunk_bytes_;
    std::size_t whole_;
    std::size_t rest_bytes_;
    std::vector<std::byte> padded_;
};

template <int batch>
struct Totals {
    Floats lanes[chunk_slices][batch];

    QUANTLANE_INLINE Totals() {
        for (auto& slice : lanes) {
            for (Floats& total : slice) {
                total = 0.0F;
            }
        }
    }

    [[nodiscard]] QUANTLANE_INLINE float sum(int row) const {
        float values[chunk_lanes];
        for (std::ptrdiff_t slice = 0; slice < chunk_slices; ++slice) {
            store_32(bits_of(lanes[slice][row]), reinterpret_cast<std::byte*>(values + slice * lane_count));
        }
        float quarters[4];
        for (int i = 0; i < 4; ++i) {
            quarters[i] = (values[i] + values[i + 8]) + (values[i + 4] + values[i + 12]);
        }
        return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    }
};

// One row of weights uses each activation once, so none is stored.
template <class Slice>
float dot_rows(const BlockRows& weights, const BlockRows& activations, std::size_t row) {
    Chunks weight_chunks(weights);
    Chunks activation_chunks(activations);
    const std::byte* activation_row = &activations.bytes[row * activations.row_bytes()];
    Totals<1> totals;
    for (std::size_t index = 0; index < weight_chunks.count(); ++index) {
        const std::byte* weight_chunk = weight_chunks.at(weights.bytes.data(), index);
        const std::byte* activation_chunk = activation_chunks.at(activation_row, index);
        for (int part = 0; part < chunk_slices; ++part) {
            Slice slice;
            slice.load(activation_chunk, part * lane_count);
            Slice::template add_products<1>(weight_chunk, weights.type->planes, part * lane_count, &slice,
                                            totals.lanes[part]);
        }
    }
    return totals.sum(0);
}

// Every row of weights times `batch` rows of activations, from row `first` on.
template <class Slice, int batch>
void multiply_batch(const BlockRows& weights, const BlockRows& activations, std::size_t first, float* results) {
    Chunks chunks(activations);
    std::vector<Slice> slices(chunks.count() * chunk_slices * batch);
    for (int row = 0; row < batch; ++row) {
        for (std::size_t index = 0; index < chunks.count(); ++index) {
            const std::byte* chunk = chunks.at(&activations.bytes[(first + row) * activations.row_bytes()], index);
            for (int part = 0; part < chunk_slices; ++part) {
                slices[(index * chunk_slices + part) * batch + row].load(chunk, part * lane_count);
            }
        }
    }

    chunks = Chunks(weights);
    const std::size_t rows = weights.count();
    const std::size_t row_bytes = weights.row_bytes();
    const int planes = weights.type->planes;
    for (std::size_t row = 0; row < rows; ++row) {
        Totals<batch> totals;
        const Slice* slice = slices.data();
        for (std::size_t index = 0; index < chunks.count(); ++index) {
            const std::byte* chunk = chunks.at(&weights.bytes[row * row_bytes], index);
            for (int part = 0; part < chunk_slices; ++part, slice += batch) {
                Slice::template add_products<batch>(chunk, planes, part * lane_count, slice, totals.lanes[part]);
            }
        }
        for (int i = 0; i < batch; ++i) {
            results[(first + i) * rows + row] = totals.sum(i);
        }
    }
}

template <class Slice>
void multiply_as(const BlockRows& weights, const BlockRows& activations, float* results) {
    for (std::size_t row = 0, count = activations.count(); row < count; ++row) {
        if (weights.count() == 1) {
            results[row] = dot_rows<Slice>(weights, activations, row);
        } else if (row + widest_batch <= count) {
            multiply_batch<Slice, widest_batch>(weights, activations, row, results);
            row += widest_batch - 1;
        } else {
            multiply_batch<Slice, 1>(weights, activations, row, results);
        }
    }
}

template <class Plane>
bool multiply_if_made_of(const BlockRows& weights, const BlockRows& activations, float* results) {
    const TensorType& type = *weights.type;
    if (type.block_weights != Plane::type.block_weights || type.block_bytes != type.planes * Plane::type.block_bytes) {
        return false;
    }
    if (*activations.type == blocks::Q8_K::type) {
        multiply_as<Slice<Plane, blocks::Q8_K>>(weights, activations, results);
    } else {
        multiply_as<Slice<Plane, blocks::Q8_0>>(weights, activations, results);
    }
    return true;
}

template <class... Planes>
bool multiply_any_of(const BlockRows& weights, const BlockRows& activations, float* results) {
    return (multiply_if_made_of<Planes>(weights, activations, results) || ...);
}

}  // namespace

void multiply_rows(const BlockRows& weights, const BlockRows& activations, float* results) {
    using blocks::TQP;
    if (!multiply_any_of<TQP<1, 256>, TQP<1, 128>, TQP<1, 64>, TQP<1, 32>, blocks::TQP_Q4K6<1>>(weights, activations,
                                                                                                results)) {
        throw std::logic_error("a TQ{K}P type has no product");
    }
}

}  // namespace quantlane::QUANTLANE_BACKEND

QUANTLANE_END_KERNELS;
