#include "quantizers/products/products.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "formats/registry.h"
#include "quantizers/products/q8_k.h"
#include "tests/support/catch.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

std::vector<TensorType> plane_types() {
    std::vector<TensorType> types(tensor_types.begin(), tensor_types.end());
    std::erase_if(types, [](const TensorType& type) { return type.planes == 0; });
    return types;
}

// One code in each block is -128, which our encoders never write.
std::vector<std::byte> activation_blocks(const TensorType& type, std::size_t count, int seed) {
    const std::vector<float> values = make_weights(Shape::uneven_groups, count, seed);
    std::vector<std::byte> blocks(type.bytes_for(count));
    if (type.name == "Q8_K") {
        REQUIRE(round_to_q8_k(values, blocks));
    } else {
        blocks = encoded(type, slab_of(values));
    }
    for (std::size_t place = 9; place < blocks.size(); place += type.block_bytes) {
        blocks[place] = std::byte{0x80};
    }
    return blocks;
}

std::vector<float> product_of(const BlockRows& weights, const BlockRows& activations, Backend backend) {
    std::vector<float> results(weights.count() * activations.count(), NAN);
    multiply(weights, activations, results, backend);
    return results;
}

TEST_CASE("products match float64, with the same bits on every back end and in every shape of call") {
    const TensorType type = GENERATE(from_range(plane_types()));
    const TensorType& activation_type = type_named(GENERATE("Q8_K", "Q8_0"));
    const int blocks = GENERATE(1, 11);  // Of small blocks, a short chunk alone and after whole ones.
    const Shape shape = GENERATE(Shape::heavy_tails, Shape::positive);
    const std::size_t length =
        static_cast<std::size_t>(blocks) * std::max(type.block_weights, activation_type.block_weights);
    constexpr std::size_t rows = 2;
    constexpr std::size_t vectors = 5;  // A full batch and one more.
    CAPTURE(type.name, activation_type.name, blocks, shape);

    const std::vector<std::byte> weight_bytes = encoded(type, slab_of(make_weights(shape, rows * length, blocks)));
    const std::vector<std::byte> activation_bytes = activation_blocks(activation_type, vectors * length, blocks);
    const BlockRows weights{&type, weight_bytes, length};
    const BlockRows activations{&activation_type, activation_bytes, length};
    const std::vector<float> results = product_of(weights, activations, Backend::scalar);

    const std::vector<float> w = decoded(type, weight_bytes);
    const std::vector<float> x = decoded(activation_type, activation_bytes);
    for (std::size_t place = 0; place < results.size(); ++place) {
        double sum = 0;
        double magnitude = 0;
        for (std::size_t i = 0; i < length; ++i) {
            const double term = double{w[place % rows * length + i]} * x[place / rows * length + i];
            sum += term;
            magnitude += std::abs(term);
        }
        CHECK(std::abs(results[place] - sum) <= 1e-6 * magnitude);
    }

    const BlockRows last_row{&type, std::span(weight_bytes).last(weights.row_bytes()), length};
    for (const Backend backend : available_backends()) {
        CAPTURE(name_of(backend));
        CHECK(product_of(weights, activations, backend) == results);
        const std::vector<float> dots = product_of(last_row, activations, backend);
        CHECK(dots == std::vector{results[1], results[3], results[5], results[7], results[9]});
    }
}

TEST_CASE("the largest sums do not overflow the 16-bit steps") {
    const TensorType& type = type_named("TQ1P");
    std::vector<std::byte> weights(66, std::byte{0xaa});  // Every trit is 1.
    weights[64] = std::byte{0x00};                        // So is the scale.
    weights[65] = std::byte{0x3c};
    std::vector<std::byte> activations(292, std::byte{0x80});
    const float scale = 1;
    std::memcpy(activations.data(), &scale, sizeof scale);
    for (const Backend backend : available_backends()) {
        CHECK(product_of({&type, weights, 256}, {&type_named("Q8_K"), activations, 256}, backend)[0] == -32768);
    }
}

TEST_CASE("a product of the wrong types or sizes is refused") {
    const std::vector<std::byte> bytes(std::size_t{198} * 292);
    const BlockRows weights{&type_named("TQ3P"), bytes, 256};
    const BlockRows activations{&type_named("Q8_K"), bytes, 256};
    std::vector<float> results(bytes.size());
    const Backend backend = fastest_backend();
    CHECK_NOTHROW(multiply(weights, activations, results, backend));
    CHECK_THROWS(multiply(weights, weights, results, backend));
    CHECK_THROWS(multiply(weights, activations, std::span(results).subspan(1), backend));
    CHECK_THROWS(multiply({weights.type, bytes, 512}, activations, results, backend));
    CHECK_THROWS(multiply({weights.type, bytes, 0}, {activations.type, bytes, 0}, results, backend));
}

TEST_CASE("Q8_K activations are rounded to nearest, and carry their sums") {
    const Shape shape = GENERATE(from_range(all_shapes()));
    std::vector<float> values = make_weights(shape, 256, 3);
    std::vector<std::byte> block(292);
    REQUIRE(round_to_q8_k(values, block));
    const std::vector<float> back = decoded(type_named("Q8_K"), block);
    const float peak = std::max(std::ranges::max(values), -std::ranges::min(values));
    CAPTURE(shape);
    CHECK(std::ranges::equal(values, back, [&](float a, float b) { return std::abs(a - b) <= peak / 253; }));
    for (std::ptrdiff_t group = 0; group < 16; ++group) {
        std::int16_t sum = 0;
        std::memcpy(&sum, &block[260 + 2 * group], sizeof sum);
        const auto* codes = reinterpret_cast<const std::int8_t*>(&block[4 + 16 * group]);
        CHECK(sum == std::accumulate(codes, codes + 16, 0));
    }
    values[100] = GENERATE(NAN, -INFINITY);
    CHECK_FALSE(round_to_q8_k(values, block));
}

}  // namespace
}  // namespace quantlane::test
