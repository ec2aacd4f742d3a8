// Weights of many shapes, and short ways to put them through a codec.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "quantizers/codec.h"

namespace quantlane::test {

enum class Shape : std::uint8_t {
    normal,
    heavy_tails,
    uneven_groups,
    one_outlier,
    constant,
    negative,
    positive,
    sparse,
    ties,
    signed_zeros,
    near_underflow,
    large,
};

std::vector<Shape> all_shapes();

std::vector<float> make_weights(Shape shape, std::size_t count, int seed);

// Log-normal. A `spread` of 1 is ordinary; at 6 a few columns have nearly all of the importance.
std::vector<float> make_importance(std::size_t count, float spread, int seed);

// Every type that has an encoder and blocks.
std::vector<TensorType> encodable_block_types();

// One matrix of F32 weights. With importance, its rows are as long as that is.
Slab slab_of(std::span<const float> weights, std::span<const float> importance = {});

// Requires that the round trip passes.
std::vector<std::byte> encoded(const TensorType& type, const Slab& slab, Backend backend = fastest_backend(),
                               Effort effort = Effort::normal);

std::vector<float> decoded(const TensorType& type, std::span<const std::byte> blocks,
                           Backend backend = fastest_backend());

// Squared error over squared source, both weighted by importance if it is given.
double relative_error(std::span<const float> source, std::span<const float> result,
                      std::span<const float> importance = {});

}  // namespace quantlane::test
