#include "lib/budget/row_sample.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/error.h"
#include "formats/registry.h"
#include "quantizers/random.h"

namespace quantlane {

RowSample::RowSample(const Source& source, std::size_t tensor) : columns_(source.tensors()[tensor].row_length()) {
    constexpr std::uint64_t wanted_weights = 1 << 16;
    constexpr std::uint64_t fewest_rows = 32;
    const TensorInfo& info = source.tensors()[tensor];
    const std::uint64_t all_rows = info.weights() / columns_;
    const std::uint64_t rows = std::min(all_rows, std::max(fewest_rows, wanted_weights / columns_));
    scale_ = static_cast<double>(all_rows) / static_cast<double>(rows);
    weights_.resize(rows * columns_);

    // One row from each stretch, at random: even steps would meet the same place in every attention head.
    Random random(1);
    std::vector<std::byte> stored(info.type->bytes_for(columns_));
    for (std::uint64_t i = 0; i < rows; ++i) {
        const std::uint64_t row = i * all_rows / rows + random.bits() % (all_rows / rows);
        source.read(tensor, row * stored.size(), stored);
        decode(*info.type, stored, std::span(weights_).subspan(i * columns_, columns_), fastest_backend());
    }
    if (!std::ranges::all_of(weights_, [](float weight) { return std::isfinite(weight); })) {
        throw Error(source.path().string(), fmt::format("tensor {} holds a weight that is not finite", info.name),
                    "the file is damaged; download or convert it again");
    }
}

std::optional<std::vector<double>> RowSample::squared_errors(const TensorType& type,
                                                             std::span<const float> importance) const {
    const Slab slab{&type_named("F32"), std::as_bytes(std::span(weights_)), importance, columns_, weights_.size()};
    std::vector<std::byte> blocks(type.bytes_for(weights_.size()));
    if (encode(type, slab, blocks, fastest_backend()).failed_block) {
        return std::nullopt;
    }
    std::vector<float> errors(weights_.size());
    decode(type, blocks, errors, fastest_backend());
    std::ranges::transform(errors, weights_, errors.begin(), std::minus<>());
    return column_sums(errors);
}

std::vector<double> RowSample::column_sums(std::span<const float> values) const {
    std::vector<double> sums(columns_);
    for (std::size_t first = 0; first < values.size(); first += columns_) {
        for (std::size_t column = 0; column < columns_; ++column) {
            sums[column] += scale_ * values[first + column] * values[first + column];
        }
    }
    return sums;
}

}  // namespace quantlane
