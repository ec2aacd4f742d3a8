#include "tests/support/weights.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "formats/registry.h"
#include "quantizers/random.h"
#include "tests/support/catch.h"

namespace quantlane::test {
namespace {

float make_weight(Shape shape, std::size_t i, Random& random) {
    const float usual = 0.02F * random.normal();
    switch (shape) {
        case Shape::normal:
            return usual;
        case Shape::heavy_tails:
            return 0.02F * random.student_t(3);
        case Shape::uneven_groups:
            return std::ldexp(usual, -static_cast<int>(i / 16 * 7 % 11));
        case Shape::one_outlier:
            return i % 256 == 37 ? 50 : usual / 200;
        case Shape::constant:
            return i / 256 % 2 == 0 ? 0.37F : -0.37F;
        case Shape::negative:
            return -std::abs(usual);
        case Shape::positive:
            return 1 + usual;
        case Shape::sparse:
            return random.uniform() < 0.05F ? usual : 0;
        case Shape::ties:
            return std::round(usual * 128) / 64;
        case Shape::signed_zeros:
            return random.uniform() < 0.002F ? usual : std::copysign(0.0F, usual);
        case Shape::near_underflow:
            return std::ldexp(usual, -8 - static_cast<int>(i / 256 % 16));
        case Shape::large:
            return 1e4F * usual;
    }
    return 0;
}

}  // namespace

std::vector<Shape> all_shapes() {
    std::vector<Shape> shapes;
    for (int shape = 0; shape <= static_cast<int>(Shape::large); ++shape) {
        shapes.push_back(static_cast<Shape>(shape));
    }
    return shapes;
}

std::vector<float> make_weights(Shape shape, std::size_t count, int seed) {
    Random random(seed);
    std::vector<float> weights(count);
    for (std::size_t i = 0; i < count; ++i) {
        weights[i] = make_weight(shape, i, random);
    }
    return weights;
}

std::vector<float> make_importance(std::size_t count, float spread, int seed) {
    Random random(seed + 1000);
    std::vector<float> importance(count);
    std::ranges::generate(importance, [&] { return static_cast<float>(std::exp(double{spread} * random.normal())); });
    return importance;
}

std::vector<TensorType> encodable_block_types() {
    std::vector<TensorType> types;
    std::ranges::copy_if(tensor_types, std::back_inserter(types),
                         [](const TensorType& type) { return type.is_quantized() && can_encode(type); });
    return types;
}

Slab slab_of(std::span<const float> weights, std::span<const float> importance) {
    return {&type_named("F32"), std::as_bytes(weights), importance, importance.size(), weights.size(), 0};
}

std::vector<std::byte> encoded(const TensorType& type, const Slab& slab, Backend backend, Effort effort) {
    // Not zeros, so that a byte that the encoder leaves alone shows.
    std::vector<std::byte> blocks(type.bytes_for(slab.bytes.size() / slab.type->block_bytes),
                                  static_cast<std::byte>(0xa5 + static_cast<int>(backend)));
    const RoundTrip round_trip = encode(type, slab, blocks, backend, effort);
    REQUIRE(round_trip.failed_block.value_or(blocks.size()) == blocks.size());
    return blocks;
}

std::vector<float> decoded(const TensorType& type, std::span<const std::byte> blocks, Backend backend) {
    std::vector<float> weights(blocks.size() / type.block_bytes * type.block_weights);
    decode(type, blocks, weights, backend);
    return weights;
}

double relative_error(std::span<const float> source, std::span<const float> result, std::span<const float> importance) {
    double error = 0;
    double square = 0;
    for (std::size_t i = 0; i < source.size(); ++i) {
        const double share = importance.empty() ? 1 : importance[i % importance.size()];
        error += share * std::pow(double{result[i]} - source[i], 2);
        square += share * std::pow(double{source[i]}, 2);
    }
    return error == 0 ? 0 : error / square;
}

}  // namespace quantlane::test
