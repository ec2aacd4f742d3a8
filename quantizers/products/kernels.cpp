// Runs the slices' products over rows. Each of a chunk's 16 lanes has its own total on every back end, and the totals
// are added in one order, so the bits are the same.
#include "quantizers/products/kernels.h"

#include <vector>

#include "quantizers/lanes/prefetch.h"
#include "quantizers/products/slices.h"

namespace quantlane::QUANTLANE_BACKEND {
namespace {

constexpr int widest_batch = 4;
constexpr std::size_t prefetch_bytes = 4096;

// A row's chunks. A short last one is copied and padded with zeros, whose scales of zero add nothing.
template <class Block>
class Chunks {
public:
    QUANTLANE_INLINE explicit Chunks(std::size_t length, int planes = 1)
        : chunk_bytes_(bytes_for(chunk_weights) * planes),
          whole_(length / chunk_weights),
          rest_bytes_(bytes_for(length % chunk_weights) * planes),
          padded_(rest_bytes_ > 0 ? chunk_bytes_ : 0) {}

    [[nodiscard]] QUANTLANE_INLINE std::size_t count() const { return whole_ + (rest_bytes_ > 0 ? 1 : 0); }

    QUANTLANE_INLINE const std::byte* at(const std::byte* row, std::size_t index) {
        const std::byte* chunk = row + index * chunk_bytes_;
        // The hardware's own prefetch stops at the end of each page.
        QUANTLANE_UNROLL
        for (std::size_t line = 0; line < 4; ++line) {
            fetch_early(chunk, prefetch_bytes + line * chunk_bytes_ / 4);
        }
        if (Block::type.block_weights == chunk_weights || index < whole_) [[likely]] {
            return chunk;
        }
        std::memcpy(padded_.data(), chunk, rest_bytes_);
        return padded_.data();
    }

private:
    QUANTLANE_INLINE static std::size_t bytes_for(std::size_t weights) {
        return weights / Block::type.block_weights * Block::type.block_bytes;
    }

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
template <class Plane, class Activations>
float dot_rows(const BlockRows& weights, const BlockRows& activations, std::size_t row) {
    Chunks<Plane> weight_chunks(weights.length, weights.type->planes);
    Chunks<Activations> activation_chunks(weights.length);
    const std::byte* activation_row = &activations.bytes[row * activations.row_bytes()];
    Totals<1> totals;
    for (std::size_t index = 0; index < weight_chunks.count(); ++index) {
        const std::byte* weight_chunk = weight_chunks.at(weights.bytes.data(), index);
        const std::byte* activation_chunk = activation_chunks.at(activation_row, index);
        for (int part = 0; part < chunk_slices; ++part) {
            Slice<Plane, Activations> slice;
            slice.load(activation_chunk, part * lane_count);
            slice.template add_products<1>(weight_chunk, weights.type->planes, part * lane_count, &slice,
                                           totals.lanes[part]);
        }
    }
    return totals.sum(0);
}

// `batch` rows of activations from row `first` on, in the order in which a row of weights meets them.
template <class Plane, class Activations>
std::vector<Slice<Plane, Activations>> slices_of(const BlockRows& activations, std::size_t first, int batch) {
    Chunks<Activations> chunks(activations.length);
    std::vector<Slice<Plane, Activations>> slices(chunks.count() * chunk_slices * batch);
    for (int row = 0; row < batch; ++row) {
        for (std::size_t index = 0; index < chunks.count(); ++index) {
            const std::byte* chunk = chunks.at(&activations.bytes[(first + row) * activations.row_bytes()], index);
            for (int part = 0; part < chunk_slices; ++part) {
                slices[(index * chunk_slices + part) * batch + row].load(chunk, part * lane_count);
            }
        }
    }
    return slices;
}

// Every row of weights times a batch of activations. `known_planes` is their number of planes, or 0 for any.
template <int batch, int known_planes, class Plane, class Activations>
void multiply_batch(const BlockRows& weights, const std::vector<Slice<Plane, Activations>>& slices, float* results) {
    const int planes = known_planes > 0 ? known_planes : weights.type->planes;
    Chunks<Plane> chunks(weights.length, planes);
    const std::size_t rows = weights.count();
    const std::size_t row_bytes = weights.row_bytes();
    for (std::size_t row = 0; row < rows; ++row) {
        Totals<batch> totals;
        const auto* slice = slices.data();
        for (std::size_t index = 0; index < chunks.count(); ++index) {
            const std::byte* chunk = chunks.at(&weights.bytes[row * row_bytes], index);
            for (int part = 0; part < chunk_slices; ++part, slice += batch) {
                slice->template add_products<batch>(chunk, planes, part * lane_count, slice, totals.lanes[part]);
            }
        }
        for (int i = 0; i < batch; ++i) {
            results[i * rows + row] = totals.sum(i);
        }
    }
}

// One vector does so little with each byte that testing the number of planes shows.
template <class Plane, class Activations>
void multiply_vector(const BlockRows& weights, const std::vector<Slice<Plane, Activations>>& slices, float* results) {
    if constexpr (lane_count > 1 && Slice<Plane, Activations>::sums == 1) {
        constexpr std::array by_planes{
            multiply_batch<1, 1, Plane, Activations>, multiply_batch<1, 2, Plane, Activations>,
            multiply_batch<1, 3, Plane, Activations>, multiply_batch<1, 4, Plane, Activations>};
        by_planes[weights.type->planes - 1](weights, slices, results);
    } else {
        multiply_batch<1, 0>(weights, slices, results);
    }
}

template <class Plane, class Activations>
void multiply_as(const BlockRows& weights, const BlockRows& activations, float* results) {
    for (std::size_t row = 0, count = activations.count(); row < count; ++row) {
        float* row_results = results + row * weights.count();
        if (weights.count() == 1) {
            *row_results = dot_rows<Plane, Activations>(weights, activations, row);
        } else if (row + widest_batch <= count) {
            multiply_batch<widest_batch, 0>(weights, slices_of<Plane, Activations>(activations, row, widest_batch),
                                            row_results);
            row += widest_batch - 1;
        } else {
            multiply_vector(weights, slices_of<Plane, Activations>(activations, row, 1), row_results);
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
        multiply_as<Plane, blocks::Q8_K>(weights, activations, results);
    } else {
        multiply_as<Plane, blocks::Q8_0>(weights, activations, results);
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
