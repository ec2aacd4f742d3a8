// Prints each encoder's speed on one thread and its block error, beside llama.cpp's.
// Usage: bench_encoders CACHE_FOLDER F16_MODEL IMATRIX [BACKEND]
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>

#include "bench/ggml_peer.h"
#include "bench/matrices.h"
#include "formats/registry.h"
#include "lib/source/gguf_source.h"

namespace {

using namespace quantlane;

// One encoder's runs over a set of matrices.
class Contestant {
public:
    Contestant(const TensorType& type, const Matrices& matrices, bool weighted)
        : type_(&type), matrices_(&matrices), weighted_(weighted) {
        for (const Matrix& matrix : matrices) {
            blocks_.emplace_back(type.bytes_for(matrix.weights.size()));
        }
    }

    template <class Encode>
    void run(const Encode& encode) {
        const auto start = std::chrono::steady_clock::now();
        std::size_t weights = 0;
        for (std::size_t i = 0; i < blocks_.size(); ++i) {
            encode(*type_, (*matrices_)[i], importance(i), blocks_[i]);
            weights += (*matrices_)[i].weights.size();
        }
        const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
        speeds_.push_back(static_cast<double>(weights) / time.count());
    }

    // Millions of weights a second. The median leaves out a first run that builds tables.
    [[nodiscard]] double speed() {
        std::ranges::sort(speeds_);
        return speeds_[speeds_.size() / 2];
    }

    // The geometric mean over the matrices.
    [[nodiscard]] double error() const {
        double logs = 0;
        for (std::size_t i = 0; i < blocks_.size(); ++i) {
            std::vector<float> decoded((*matrices_)[i].weights.size());
            decode(*type_, blocks_[i], decoded, fastest_backend());
            logs += std::log(block_error((*matrices_)[i].weights, decoded, importance(i)));
        }
        return std::exp(logs / static_cast<double>(blocks_.size()));
    }

private:
    [[nodiscard]] std::span<const float> importance(std::size_t i) const {
        return weighted_ ? (*matrices_)[i].importance : std::span<const float>();
    }

    const TensorType* type_;
    const Matrices* matrices_;
    bool weighted_;
    std::vector<std::vector<std::byte>> blocks_;
    std::vector<double> speeds_;
};

std::string race(const TensorType& type, const Matrices& matrices, bool weighted, const GgmlPeer& peer,
                 Backend backend) {
    const bool known = GgmlPeer::knows(type);
    Contestant ours(type, matrices, weighted);
    Contestant theirs(known ? type : type_named("Q4_K"), matrices, weighted);
    for (int round = 0; round < 5; ++round) {
        theirs.run([&](const TensorType& target, const Matrix& matrix, auto importance, std::span<std::byte> blocks) {
            peer.encode(target, matrix.weights, matrix.importance.size(), importance, blocks);
        });
        for (int repeat = 0; repeat < 5; ++repeat) {
            ours.run([&](const TensorType& target, const Matrix& matrix, auto /*importance*/,
                         std::span<std::byte> blocks) { encode(target, matrix.slab(weighted), blocks, backend); });
        }
    }
    return fmt::format(" {:.0f} | {:.1f} | {:.1f} | {} |", ours.speed(), theirs.speed(), ours.speed() / theirs.speed(),
                       known ? fmt::format("{:.3f}", ours.error() / theirs.error()) : "");
}

void print_table(const Matrices& real, const Matrices& random, bool weighted, const GgmlPeer& peer, Backend backend) {
    fmt::print("### Encoders {} an imatrix\n\n", weighted ? "with" : "without");
    fmt::print("One thread, {}. Speeds are millions of weights a second; ours include the round-trip check.\n",
               name_of(backend));
    fmt::print("Types that llama.cpp lacks stand beside its Q4_K.\n\n");
    fmt::print(
        "| Type | Real weights | llama.cpp | Speed-up | Error ratio | Random weights | llama.cpp | Speed-up | "
        "Error ratio |\n|---|---:|---:|---:|---:|---:|---:|---:|---:|\n");
    for (const TensorType& type : tensor_types) {
        const bool has_own_table = type.name.find("P_") == 3;  // The variants of TQ{K}P.
        if (type.is_quantized() && can_encode(type) && !has_own_table &&
            (weighted || !GgmlPeer::knows(type) || !peer.needs_importance(type))) {
            fmt::print("| {} |{}{}\n", type.name, race(type, real, weighted, peer, backend),
                       race(type, random, weighted, peer, backend));
        }
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 4 && argc != 5) {
        fmt::print(stderr, "usage: bench_encoders CACHE_FOLDER F16_MODEL IMATRIX [BACKEND]\n");
        return 2;
    }
    const std::vector<Backend> backends = available_backends();
    const auto backend = std::ranges::find(backends, argc == 5 ? argv[4] : name_of(fastest_backend()), name_of);
    if (backend == backends.end()) {
        fmt::print(stderr, "error: this machine has no back end named {}\n", argv[4]);
        return 2;
    }
    const GgmlPeer peer(std::filesystem::path(argv[1]) / "peer");
    const Matrices real = real_matrices(GgufSource(argv[2]), read_imatrix(argv[3]));
    const Matrices random = random_matrices();
    print_table(real, random, true, peer, *backend);
    fmt::print("\n");
    print_table(real, random, false, peer, *backend);
} catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
}
