#include "bench/products/floors.h"

#include <Eigen/Core>
#include <cstring>

namespace quantlane {

std::uint64_t read_through(std::span<const std::byte> bytes, std::size_t prefetch) {
    // A vector wider than the CPU's registers would pass through the stack, at a quarter of the speed.
    using Piece = std::uint64_t __attribute__((vector_size(16)));
    Piece totals[4] = {};
    for (std::size_t place = 0; place + sizeof totals <= bytes.size();) {
        if (prefetch > 0 && place + prefetch < bytes.size()) {
            __builtin_prefetch(&bytes[place + prefetch]);
        }
        for (Piece& total : totals) {
            Piece piece;
            std::memcpy(&piece, &bytes[place], sizeof piece);
            total ^= piece;
            place += sizeof piece;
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
