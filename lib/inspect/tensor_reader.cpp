#include "lib/inspect/tensor_reader.h"

#include <cstring>

#include "quantizers/codec.h"

namespace quantlane {
namespace {

template <class Value>
void widen(std::span<const std::byte> stored, std::vector<double>& values) {
    values.resize(stored.size() / sizeof(Value));
    for (std::size_t i = 0; i < values.size(); ++i) {
        Value value = 0;
        std::memcpy(&value, &stored[i * sizeof value], sizeof value);
        values[i] = static_cast<double>(value);
    }
}

}  // namespace

void add_stretches(std::size_t tensor, std::uint64_t weights, std::vector<Stretch>& stretches) {
    constexpr std::uint64_t most_stretches = 128;
    constexpr std::uint64_t fewest_pieces = 8;
    const std::uint64_t length = piece_weights * std::max(fewest_pieces, weights / piece_weights / most_stretches + 1);
    for (std::uint64_t first = 0; first < weights; first += length) {
        stretches.push_back({tensor, first, std::min(first + length, weights)});
    }
}

std::span<const std::byte> TensorReader::blocks(const InspectedTensor& tensor, std::uint64_t first_weight,
                                                std::uint64_t weights) {
    model_->read(tensor, first_weight, blocks_.resize(tensor.type->bytes_for(weights)), ahead_);
    return blocks_.bytes();
}

std::span<const float> TensorReader::floats(const TensorType& type, std::span<const std::byte> stored) {
    const std::size_t weights = stored.size() / type.block_bytes * type.block_weights;
    const std::span values(reinterpret_cast<float*>(floats_.resize(weights * sizeof(float)).data()), weights);
    decode(type, stored, values, fastest_backend());
    return values;
}

std::span<const double> TensorReader::doubles(const TensorType& type, std::span<const std::byte> stored) {
    if (is_exact_as_float(type)) {
        widen<float>(std::as_bytes(floats(type, stored)), doubles_);
    } else if (type.kind == TypeKind::floating) {
        widen<double>(stored, doubles_);
    } else if (type.block_bytes == sizeof(std::int32_t)) {
        widen<std::int32_t>(stored, doubles_);
    } else {
        widen<std::int64_t>(stored, doubles_);
    }
    return doubles_;
}

bool is_exact_as_float(const TensorType& type) {
    return type.is_quantized() || type.block_bytes <= (type.kind == TypeKind::integer ? 2 : 4);
}

}  // namespace quantlane
