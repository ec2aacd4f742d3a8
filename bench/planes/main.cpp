// Prints each TQ{K}P variant's error and speed on one thread, beside PTQTP's.
// Usage: bench_planes F16_MODEL IMATRIX
#include <fmt/format.h>

#include <cmath>
#include <exception>

#include "bench/matrices.h"
#include "bench/planes/ptqtp.h"
#include "bench/stopwatch.h"
#include "formats/registry.h"
#include "lib/source/gguf_source.h"

namespace {

using namespace quantlane;

struct Figures {
    double error = 0;  // Squared error over squared weights: the geometric mean over the matrices.
    double speed = 0;  // Millions of weights a second.
};

Figures figures_of(const Matrices& matrices, const std::vector<std::vector<float>>& decoded, double seconds) {
    double logs = 0;
    double weights = 0;
    for (std::size_t index = 0; index < matrices.size(); ++index) {
        double misses = 0;
        double squares = 0;
        for (std::size_t i = 0; i < decoded[index].size(); ++i) {
            misses += std::pow(decoded[index][i] - matrices[index].weights[i], 2);
            squares += std::pow(matrices[index].weights[i], 2);
        }
        logs += std::log(misses / squares);
        weights += static_cast<double>(decoded[index].size());
    }
    return {std::exp(logs / static_cast<double>(matrices.size())), weights / seconds / 1e6};
}

Figures ours(const TensorType& type, const Matrices& matrices) {
    std::vector<std::vector<std::byte>> blocks(matrices.size());
    const double seconds = median_seconds(25, [&] {
        for (std::size_t i = 0; i < matrices.size(); ++i) {
            blocks[i].resize(type.bytes_for(matrices[i].weights.size()));
            encode(type, matrices[i].slab(false), blocks[i], fastest_backend());
        }
    });
    std::vector<std::vector<float>> decoded;
    for (std::size_t i = 0; i < matrices.size(); ++i) {
        decode(type, blocks[i], decoded.emplace_back(matrices[i].weights.size()), fastest_backend());
    }
    return figures_of(matrices, decoded, seconds);
}

Figures baseline(const Matrices& matrices, int planes, int group) {
    std::vector<std::vector<float>> decoded;
    const double seconds = median_seconds(1, [&] {
        for (const Matrix& matrix : matrices) {
            decoded.push_back(ptqtp(matrix.weights, planes, group));
        }
    });
    return figures_of(matrices, decoded, seconds);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3) {
        fmt::print(stderr, "usage: bench_planes F16_MODEL IMATRIX\n");
        return 2;
    }
    const Matrices matrices = real_matrices(GgufSource(argv[1]), read_imatrix(argv[2]));
    for (const TensorType& type : tensor_types) {
        if (type.planes > 0) {
            const Figures own = ours(type, matrices);
            const Figures other =
                baseline(matrices, type.planes, type.name.ends_with("Q4K6") ? 32 : type.block_weights);
            fmt::print("| {} | {:.2f} | {:.3g} | {:.2f} | {:.0f} | {:.0f} |\n", type.name, type.bits_per_weight(),
                       own.error, own.error / other.error, own.speed, own.speed / other.speed);
        }
    }
} catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
}
