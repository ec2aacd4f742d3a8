#include "bench/products/floors.h"

#include <Eigen/Core>
#include <cstring>

namespace quantlane {

std::uint64_t read_through(std::span<const std::byte> bytes, std::size_t streams, std::size_t prefetch) {
    // A vector wider than the CPU's registers would pass through the stack, at a quarter of the speed.
    using Piece = std::uint64_t __attribute__((vector_size(16)));
    Piece totals[4] = {};
    const std::size_t stream_bytes = bytes.size() / streams / sizeof totals * sizeof totals;
    for (std::size_t done = 0; done < stream_bytes; done += sizeof totals) {
        for (std::size_t stream = 0; stream < streams; ++stream) {
            const std::byte* line = &bytes[stream * stream_bytes + done];
            if (prefetch > 0 && done + prefetch < stream_bytes) {
                __builtin_prefetch(line + prefetch);
            }
            for (Piece& total : totals) {
                Piece piece;
                std::memcpy(&piece, line, sizeof piece);
                total ^= piece;
                line += sizeof piece;
            }
        }
    }
    const Piece total = totals[0] ^ totals[1] ^ totals[2] ^ totals[3];
    return total[0] ^ total[1];
}

void multiply_floats(std::span<const float> weights, std::span<const float> vector, std::span<float> results) {
    using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    Eigen::VectorXf::Map(results.data(), std::ssize(results)).noalias() =
        Matrix::Map(weights.data(), std::ssize(results), std::ssize(vector)) *
        Eigen::VectorXf::Map(vector.data(), std::ssize(vector));
}

}  // namespace quantlane
