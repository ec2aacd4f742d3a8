#include "quantizers/gpu/gpu_codec.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <vector>

#include "formats/registry.h"

namespace quantlane::gpu {
namespace {

constexpr std::uint64_t sampled_weights = 4096;  // Twice in each job.
constexpr std::size_t smallest_block = 32;

bool is_weighted(const TensorType& type, const Slab& slab) {
    return type.is_quantized() && !slab.importance.empty();
}

// The rows of importance for the matrices that the weights lie in.
std::span<const float> importance_for(const TensorType& type, const Slab& slab, std::uint64_t weights) {
    if (!is_weighted(type, slab)) {
        return {};
    }
    const std::uint64_t first = slab.first_weight / slab.matrix_weights;
    const std::uint64_t end = divide_up(slab.first_weight + weights, slab.matrix_weights);
    return slab.importance.subspan(first * slab.row_length, (end - first) * slab.row_length);
}

// Threads are dealt out by column, so the last row counts as a whole one.
std::uint32_t teams_for(const TensorType& type, std::uint64_t count, std::uint64_t row_blocks) {
    const std::uint64_t threads =
        type.is_quantized() ? divide_up(count, row_blocks) * row_blocks : divide_up(count, values_per_thread);
    return divide_up(threads, team_size);
}

std::size_t unit_bytes(const Footprint& footprint) {
    return footprint.importance_values / smallest_block * sizeof(float);
}

template <class Value>
Value* as(std::byte* bytes) {
    return reinterpret_cast<Value*>(bytes);
}

void require_room(const Mirror& mirror, std::size_t bytes) {
    if (bytes > mirror.host.size()) {
        throw std::length_error("the job is larger than the GPU codec's capacity");
    }
}

void send(Stream& stream, const Mirror& mirror, std::span<const std::byte> bytes) {
    require_room(mirror, bytes.size());
    std::ranges::copy(bytes, mirror.host.begin());
    stream.upload(mirror, bytes.size());
}

}  // namespace

Footprint Footprint::of(const TensorType& type, const Slab& slab, std::uint64_t weights) {
    const std::uint64_t row_blocks = is_weighted(type, slab) ? slab.row_length / type.block_weights : 1;
    return {slab.type->bytes_for(weights), type.bytes_for(weights), importance_for(type, slab, weights).size(),
            teams_for(type, weights / type.block_weights, row_blocks),
            patterns::tables_for(place_of(type)).size_bytes()};
}

void Footprint::grow_to(const Footprint& other) {
    *this = {std::max(weight_bytes, other.weight_bytes), std::max(block_bytes, other.block_bytes),
             std::max(importance_values, other.importance_values), std::max(teams, other.teams),
             std::max(pattern_bytes, other.pattern_bytes)};
}

std::size_t Footprint::bytes() const {
    return weight_bytes + block_bytes + importance_values * sizeof(float) + unit_bytes(*this) +
           teams * sizeof(TeamResult) + pattern_bytes;
}

GpuCodec::GpuCodec(Device& device, const Footprint& capacity) : stream_(device.open_stream()) {
    const auto allocate = [&](std::size_t bytes) { return bytes == 0 ? Mirror() : stream_->allocate(bytes); };
    weights_ = allocate(capacity.weight_bytes);
    blocks_ = allocate(capacity.block_bytes);
    importance_ = allocate(capacity.importance_values * sizeof(float));
    importance_units_ = allocate(unit_bytes(capacity));
    results_ = allocate(capacity.teams * sizeof(TeamResult));
    patterns_ = allocate(capacity.pattern_bytes);
    if (capacity.pattern_bytes > 0) {
        send(*stream_, patterns_, std::as_bytes(patterns::tables()));
    }
}

std::span<std::byte> GpuCodec::source_buffer(std::size_t bytes) {
    require_room(weights_, bytes);
    return weights_.host.first(bytes);
}

void GpuCodec::start_encoding(const TensorType& type, const Slab& slab, Effort effort) {
    const std::uint64_t weights = slab.bytes.size() / slab.type->block_bytes;
    const Footprint footprint = Footprint::of(type, slab, weights);
    require_room(blocks_, footprint.block_bytes);
    require_room(results_, footprint.teams * sizeof(TeamResult));
    require_room(patterns_, footprint.pattern_bytes);

    slab_ = slab;
    launch_ = {.task = Task::encode,
               .type = place_of(type),
               .teams = static_cast<std::uint32_t>(footprint.teams),
               .count = static_cast<std::uint32_t>(weights / type.block_weights),
               .weights = weights_.device,
               .weight_type = float_type_of(*slab.type),
               .blocks = blocks_.device,
               .results = as<TeamResult>(results_.device),
               .effort = effort,
               .patterns = as<patterns::Table>(patterns_.device)};
    stream_->upload(weights_, footprint.weight_bytes);
    if (is_weighted(type, slab)) {
        send_importance();
    }
    stream_->launch(launch_);
    stream_->download(blocks_, footprint.block_bytes);
    stream_->download(results_, footprint.teams * sizeof(TeamResult));
}

void GpuCodec::send_importance() {
    const TensorType& type = tensor_types.at(launch_.type);
    const auto rows = importance_for(type, slab_, std::uint64_t{launch_.count} * type.block_weights);
    send(*stream_, importance_, std::as_bytes(rows));
    launch_.importance = as<float>(importance_.device);
    launch_.importance_units = as<float>(importance_units_.device);

    Launch weigh = launch_;
    weigh.task = Task::weigh;
    weigh.count = static_cast<std::uint32_t>(rows.size() / type.block_weights);
    weigh.teams = teams_for(type, weigh.count, 1);
    stream_->launch(weigh);

    launch_.row_blocks = static_cast<std::uint32_t>(slab_.row_length / type.block_weights);
    launch_.matrix_blocks = slab_.matrix_weights / type.block_weights;
    launch_.first_block = slab_.first_weight % slab_.matrix_weights / type.block_weights;
}

Encoded GpuCodec::finish_encoding() {
    stream_->wait();
    const TensorType& type = tensor_types.at(launch_.type);
    Encoded encoded{.blocks = blocks_.host.first(std::size_t{launch_.count} * type.block_bytes)};
    for (const TeamResult& team : std::span(as<TeamResult>(results_.host.data()), launch_.teams)) {
        encoded.squared_error += team.squared_error;
        encoded.squared_source += team.squared_source;
        encoded.passed = encoded.passed && team.failed == 0;
    }
    if (encoded.passed) {
        // The end, where a team is only part full, and a place that the weights choose.
        const std::uint64_t sample = std::min<std::uint64_t>(sampled_weights / type.block_weights, launch_.count);
        const std::uint64_t last = launch_.count - sample;
        compare_with_cpu(last, sample);
        if (last > 0) {
            const std::string_view start(reinterpret_cast<const char*>(slab_.bytes.data()), sampled_weights);
            compare_with_cpu((std::hash<std::string_view>()(start) + slab_.first_weight) % last, sample);
        }
    }
    return encoded;
}

void GpuCodec::compare_with_cpu(std::uint64_t first_block, std::uint64_t block_count) const {
    const TensorType& type = tensor_types.at(launch_.type);
    Slab sample = slab_;
    sample.first_weight += first_block * type.block_weights;
    sample.bytes = slab_.bytes.subspan(slab_.type->bytes_for(first_block * type.block_weights),
                                       slab_.type->bytes_for(block_count * type.block_weights));
    std::vector<std::byte> expected(block_count * type.block_bytes);
    const bool failed = encode(type, sample, expected, fastest_backend(), launch_.effort).failed_block.has_value();
    if (failed ||
        !std::ranges::equal(expected, blocks_.host.subspan(first_block * type.block_bytes, expected.size()))) {
        throw DeviceError(fmt::format("its {} blocks differ from the CPU's", type.name));
    }
}

void GpuCodec::repeat_kernel(int times) {
    for (int i = 0; i < times; ++i) {
        stream_->launch(launch_);
    }
    stream_->wait();
}

void GpuCodec::decode(const TensorType& type, std::span<const std::byte> blocks, std::span<float> weights) {
    require_room(weights_, weights.size_bytes());
    send(*stream_, blocks_, blocks);
    const auto count = static_cast<std::uint32_t>(blocks.size() / type.block_bytes);
    stream_->launch({.task = Task::decode,
                     .type = place_of(type),
                     .teams = teams_for(type, count, 1),
                     .count = count,
                     .weights = weights_.device,
                     .blocks = blocks_.device});
    stream_->download(weights_, weights.size_bytes());
    stream_->wait();
    std::memcpy(weights.data(), weights_.host.data(), weights.size_bytes());
}

}  // namespace quantlane::gpu
