#include "quantizers/gpu/gpu_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "formats/registry.h"

namespace quantlane::gpu {
namespace {

constexpr std::size_t batch_vectors = 64;
constexpr std::size_t half_bytes = 2;

const TensorType* checked_type(const BlockRows& weights) {
    check_product(weights, {&blocks::Q8_0::type, {}, weights.length}, 0);
    constexpr std::size_t most = std::numeric_limits<int>::max();  // cuBLAS counts in ints.
    if (weights.count() == 0 || weights.count() > most || weights.length > most) {
        throw std::invalid_argument("a matrix on the GPU has from 1 to 2^31 - 1 rows and columns");
    }
    return weights.type;
}

}  // namespace

GpuMatrix::GpuMatrix(Device& device, const BlockRows& weights, std::size_t band_weights)
    : type_(checked_type(weights)),
      rows_(weights.count()),
      length_(weights.length),
      band_rows_(std::min(rows_, std::max<std::size_t>(band_weights / length_ / 8, 1) * 8)),
      stream_(device.open_stream()),
      packed_(stream_->allocate_on_device(weights.bytes.size())),
      band_(stream_->allocate_on_device(band_rows_ * length_ * half_bytes)),
      staging_(stream_->allocate(batch_vectors * length_ * half_bytes)),
      activation_halves_(stream_->allocate_on_device(batch_vectors * length_ * half_bytes)),
      results_(stream_->allocate(batch_vectors * rows_ * sizeof(float))) {
    for (std::size_t done = 0; done < weights.bytes.size(); done += staging_.host.size()) {
        const std::size_t bytes = std::min(staging_.host.size(), weights.bytes.size() - done);
        std::memcpy(staging_.host.data(), &weights.bytes[done], bytes);
        stream_->upload({staging_.host, packed_ + done}, bytes);
        stream_->wait();
    }
}

void GpuMatrix::multiply(const BlockRows& activations, std::span<float> results) {
    check_product({type_, {}, length_}, activations, 0);
    if (results.size() != rows_ * activations.count()) {
        throw std::invalid_argument("the sizes of a product disagree");
    }
    const std::size_t row_bytes = activations.row_bytes();
    for (std::size_t first = 0; first < activations.count(); first += batch_vectors) {
        const std::size_t count = std::min(batch_vectors, activations.count() - first);
        multiply_batch({activations.type, activations.bytes.subspan(first * row_bytes, count * row_bytes), length_},
                       results.subspan(first * rows_, count * rows_));
    }
    if (!std::ranges::all_of(results, [](float value) { return std::isfinite(value); })) {
        throw std::range_error("a weight or an activation is not finite in F16");
    }
}

void GpuMatrix::multiply_batch(const BlockRows& activations, std::span<float> results) {
    std::ranges::copy(activations.bytes, staging_.host.begin());
    stream_->upload(staging_, activations.bytes.size());
    decode_to_halves(*activations.type, staging_.device, activations.count(), activation_halves_);
    for (std::size_t first = 0; first < rows_; first += band_rows_) {
        const std::size_t count = std::min(band_rows_, rows_ - first);
        decode_to_halves(*type_, packed_ + type_->bytes_for(first * length_), count, band_);
        stream_->multiply({.weights = band_,
                           .activations = activation_halves_,
                           .results = reinterpret_cast<float*>(results_.device) + first,
                           .rows = static_cast<int>(count),
                           .vectors = static_cast<int>(activations.count()),
                           .length = static_cast<int>(length_),
                           .result_stride = static_cast<int>(rows_)});
    }
    stream_->download(results_, results.size_bytes());
    stream_->wait();
    std::memcpy(results.data(), results_.host.data(), results.size_bytes());
}

void GpuMatrix::decode_to_halves(const TensorType& type, std::byte* blocks, std::size_t rows, std::byte* halves) {
    const auto count = static_cast<std::uint32_t>(rows * length_ / type.block_weights);
    stream_->launch({.task = Task::decode,
                     .type = place_of(type),
                     .teams = divide_up(count, team_size),
                     .count = count,
                     .weights = halves,
                     .weight_type = FloatType::f16,
                     .blocks = blocks});
}

}  // namespace quantlane::gpu
