#include "bench/products/floors.h"

#include <Eigen/Core>
#include <cstring>

namespace quantlane {

std::uint64_t read_through(std::span<const std::byte> bytes, std::size_t prefetch) {
    using Line = std::uint64_t __attribute__((vector_size(64)));
    Line total{};
    for (std::size_t place = 0; place + sizeof(Line) <= bytes.size(); place += sizeof(Line)) {
        if (prefetch > 0 && place + prefetch < bytes.size()) {
            __builtin_prefetch(&bytes[place + prefetch]);
        }
        Line line;
        std::memcpy(&line, &bytes[place], sizeof line);
        total ^= line;
    }
    return total[0] ^ total[1] ^ total[2] ^ total[3] ^ total[4] ^ total[5] ^ total[6] ^ total[7];
}

void multiply_floats(std::span<const float> weights, std::span<const float> vector, std::span<float> results) {
    using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    Eigen::VectorXf::Map(results.data(), std::ssize(results)).noalias() =
        Matrix::Map(weights.data(), std::ssize(results), std::ssize(vector)) *
        Eigen::VectorXf::Map(vector.data(), std::ssize(vector));
}

}  // namespace quantlane
