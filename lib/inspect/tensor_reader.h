// Walks through tensor data on every core, in memory that does not grow with it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/inspect/inspected_model.h"
#include "lib/pipeline/buffer.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {

// Weights read at once. A multiple of every block size; they fit in a core's L2 cache.
inline constexpr std::uint64_t piece_weights = 1 << 16;

// One thread's job: consecutive pieces of one tensor.
struct Stretch {
    std::size_t tensor;  // The caller's number for it.
    std::uint64_t first_weight;
    std::uint64_t end_weight;

    // Calls visit(first weight, weights) for each piece.
    template <class Visitor>
    void for_each_piece(const Visitor& visit) const {
        for (std::uint64_t first = first_weight; first < end_weight; first += piece_weights) {
            visit(first, std::min(piece_weights, end_weight - first));
        }
    }
};

// Cuts a tensor into a bounded number of stretches. The cuts ignore the number of threads, and so do sums over them.
void add_stretches(std::size_t tensor, std::uint64_t weights, std::vector<Stretch>& stretches);

inline WeighedJobs as_jobs(std::span<const Stretch> stretches) {
    return {stretches.size(), [=](std::size_t job) { return stretches[job].end_weight - stretches[job].first_weight; }};
}

// One thread's buffers. Each result lasts until the next call of the same function or of blocks().
class TensorReader {
public:
    explicit TensorReader(const InspectedModel& model) : model_(&model) {}

    // The range is whole blocks of a decodable tensor.
    std::span<const std::byte> blocks(const InspectedTensor& tensor, std::uint64_t first_weight, std::uint64_t weights);

    std::span<const float> floats(const TensorType& type, std::span<const std::byte> stored);

    // Unlike floats(), it does not round F64 and I32.
    std::span<const double> doubles(const TensorType& type, std::span<const std::byte> stored);

private:
    const InspectedModel* model_;
    ReadAhead ahead_;
    Buffer blocks_;
    Buffer floats_;
    std::vector<double> doubles_;
};

bool is_exact_as_float(const TensorType& type);

}  // namespace quantlane
