#include "lib/pipeline/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "formats/registry.h"

namespace quantlane {
namespace {

// Assumptions, not measurements. A multiprocessor's peak arithmetic is about that of one AVX-512 core.
constexpr double gpu_start_seconds = 0.5;
constexpr double threads_per_multiprocessor = 0.5;

double seconds_per_weight(const TensorType& type, bool weighted, Backend backend, Effort effort) {
    constexpr std::size_t count = 4096;
    // The searches have no branches, so any values take the same time.
    std::vector<float> weights(count);
    for (std::size_t i = 0; i < count; ++i) {
        weights[i] = static_cast<float>(i % 17 + 1) / 64;
    }
    const auto importance = std::span(weights).first(weighted ? count : 0);
    const Slab slab{&type_named("F32"), std::as_bytes(std::span(weights)), importance, count, count};
    std::vector<std::byte> blocks(type.bytes_for(count));
    double least = INFINITY;
    for (int run = 0; run < 3; ++run) {
        const auto start = std::chrono::steady_clock::now();
        encode(type, slab, blocks, backend, effort);
        least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return least / count;
}

}  // namespace

double estimate_cpu_seconds(std::span<const Output> outputs, Backend backend, Effort effort) {
    std::map<std::pair<std::size_t, bool>, std::uint64_t> weights_by_search;
    std::set<std::pair<std::size_t, const TensorType*>> counted;
    for (const Output& output : outputs) {
        for (const PlannedTensor& tensor : output.plan().tensors) {
            const TensorType& type = *tensor.output.type;
            if (type.is_quantized() && can_encode(type) && counted.emplace(tensor.source_index, &type).second) {
                const bool weighted = !tensor.importance.empty() || tensor.estimated_importance != nullptr;
                weights_by_search[{place_of(type), weighted}] += tensor.output.weights();
            }
        }
    }
    double seconds = 0;
    for (const auto& [search, weights] : weights_by_search) {
        seconds += static_cast<double>(weights) *
                   seconds_per_weight(tensor_types.at(search.first), search.second, backend, effort);
    }
    return seconds;
}

Placement place_job(double cpu_seconds, int threads, const std::function<std::unique_ptr<gpu::Device>()>& open_gpu) {
    const double on_cpu = cpu_seconds / threads;
    if (on_cpu <= gpu_start_seconds) {
        return {nullptr, "the job is too small to gain from a GPU"};
    }
    try {
        std::unique_ptr<gpu::Device> device = open_gpu();
        const double on_gpu =
            gpu_start_seconds + cpu_seconds / (threads_per_multiprocessor * device->multiprocessors());
        std::string reason =
            fmt::format("encoding should take {:.1f} s on {} and {:.1f} s on the CPU", on_gpu, device->name(), on_cpu);
        return {on_gpu < on_cpu ? std::move(device) : nullptr, std::move(reason)};
    } catch (const gpu::DeviceError& error) {
        return {nullptr, error.what()};
    }
}

}  // namespace quantlane
