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

// Rounded in the CPU's favour from runs on an H100 with the files in memory.
constexpr double gpu_start_seconds = 0.4;
constexpr double threads_per_multiprocessor = 1;
constexpr double bytes_written_per_second = 2e9;

double seconds_per_weight(const TensorType& type, bool weighted, Backend backend, Effort effort) {
    constexpr std::size_t count = 4096;
    // Any values take the same time, unless those of a block repeat: the ternary search then tries their own levels.
    std::vector<float> weights(count);
    for (std::size_t i = 0; i < count; ++i) {
        weights[i] = static_cast<float>(i * 37 % 257 + 1) / 1024;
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

JobCost estimate_cost(std::span<const Output> outputs, Backend backend, Effort effort) {
    std::map<std::pair<std::size_t, bool>, std::uint64_t> weights_by_search;
    std::set<std::pair<std::size_t, const TensorType*>> counted;
    JobCost cost;
    for (const Output& output : outputs) {
        for (const PlannedFile& file : output.files()) {
            cost.writing_seconds =
                std::max(cost.writing_seconds, static_cast<double>(file.bytes) / bytes_written_per_second);
        }
        for (const PlannedTensor& tensor : output.plan().tensors) {
            const TensorType& type = *tensor.output.type;
            const TensorType& stored = *output.source().tensors()[tensor.source_index].type;
            if (type.is_quantized() && tensor.needs_encoder(stored) &&
                counted.emplace(tensor.source_index, &type).second) {
                const bool weighted = !tensor.importance.empty() || tensor.estimated_importance != nullptr;
                weights_by_search[{place_of(type), weighted}] += tensor.output.weights();
            }
        }
    }
    for (const auto& [search, weights] : weights_by_search) {
        cost.encoding_seconds += static_cast<double>(weights) *
                                 seconds_per_weight(tensor_types.at(search.first), search.second, backend, effort);
    }
    return cost;
}

Placement place_job(const JobCost& cost, int threads, const std::function<std::unique_ptr<gpu::Device>()>& open_gpu) {
    const auto seconds_on = [&](double cores) { return std::max(cost.encoding_seconds / cores, cost.writing_seconds); };
    const double on_cpu = seconds_on(threads);
    if (on_cpu <= gpu_start_seconds) {
        return {nullptr, "the job is too small to gain from a GPU"};
    }
    if (on_cpu <= gpu_start_seconds + cost.writing_seconds) {
        return {nullptr, "it encodes about as fast as a file can be written"};
    }
    try {
        std::unique_ptr<gpu::Device> device = open_gpu();
        const double on_gpu = gpu_start_seconds + seconds_on(threads_per_multiprocessor * device->multiprocessors());
        std::string reason =
            fmt::format("the job should take {:.1f} s on {} and {:.1f} s on the CPU", on_gpu, device->name(), on_cpu);
        return {on_gpu < on_cpu ? std::move(device) : nullptr, std::move(reason)};
    } catch (const gpu::DeviceError& error) {
        return {nullptr, error.what()};
    }
}

}  // namespace quantlane
