#include <algorithm>
#include <cmath>
#include <limits>

#include "formats/registry.h"
#include "quantizers/random.h"
#include "tests/support/catch.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

constexpr std::size_t row = 512;

// The codes that some runtime misreads, or refuses.
bool has_illegal_code(const TensorType& type, std::span<const std::byte> block) {
    const auto any_byte = [&](std::size_t first, std::size_t count, auto illegal) {
        return std::ranges::any_of(block.subspan(first, count),
                                   [&](std::byte byte) { return illegal(std::to_integer<int>(byte)); });
    };
    if (type.kind == TypeKind::ternary_planes || type.name == "TQ2_0") {
        return any_byte(0, std::max(type.planes, 1) * type.block_weights / 4,
                        [](int byte) { return (byte & (byte >> 1) & 0x55) != 0; });
    }
    if (type.name == "TQ1_0") {
        const auto number = [](int byte) { return byte * 243 / 256; };
        return any_byte(0, 52, [&](int byte) { return (number(byte) * 256 + 242) / 243 != byte; }) ||
               any_byte(48, 4, [&](int byte) { return number(byte) % 3 != 0; });
    }
    return (type.name == "Q8_0" && any_byte(2, 32, [](int byte) { return byte == 0x80; })) ||
           (type.name == "MXFP4" && any_byte(0, 1, [](int byte) { return byte > 252; })) ||
           (type.name == "NVFP4" && any_byte(0, 4, [](int byte) { return byte > 0x7e; }));
}

TEST_CASE("any shape of block gets legal codes, and is no further from its source than zeros are",
          "[hard-case][row-5]") {
    const TensorType type = GENERATE(from_range(encodable_block_types()));
    const float spread = GENERATE(0.0F, 0.5F, 1.5F);
    for (const Shape shape : all_shapes()) {
        const std::vector<float> weights = make_weights(shape, 8 * row, 7);
        const std::vector<float> importance = make_importance(spread == 0 ? 0 : row, spread, 7);
        for (const Effort effort : {Effort::fast, Effort::normal, Effort::thorough}) {
            CAPTURE(type.name, spread, shape, effort);
            const std::vector<std::byte> blocks =
                encoded(type, slab_of(weights, importance), fastest_backend(), effort);
            CHECK(relative_error(weights, decoded(type, blocks), importance) <= 1.001);
            bool illegal = false;
            for (std::size_t first = 0; first < blocks.size(); first += type.block_bytes) {
                illegal |= has_illegal_code(type, std::span(blocks).subspan(first, type.block_bytes));
            }
            CHECK_FALSE(illegal);
        }
    }
}

// Sparse, shifted and lopsided blocks of any size that fits, where a few columns may have all of the importance.
TEST_CASE("the round trip never fails on weights that the type can hold") {
    const TensorType type = GENERATE(from_range(encodable_block_types()));
    for (int seed = 0; seed < 120; ++seed) {
        Random random(seed);
        const auto one_of = [&](std::initializer_list<float> values) {
            return values.begin()[random.bits() % values.size()];
        };
        std::vector<float> weights(16UL * 256);
        for (auto block = weights.begin(); block != weights.end(); block += 256) {
            const float density = one_of({1, 1, 0.3F, 0.02F});
            const float shift = one_of({0, 0, 1, -5, 300});
            std::generate_n(block, 256,
                            [&] { return random.uniform() < density ? shift + random.student_t(2) : shift; });
            block[seed] *= one_of({1, 1, 1e2, 1e4, 1e7});
            const float peak =
                std::abs(std::ranges::max(std::span(block, 256), {}, [](float x) { return std::abs(x); }));
            const float factor = std::ldexp(1 / std::max(peak, 1.0F), 11 - static_cast<int>(random.bits() % 44));
            std::transform(block, block + 256, block, [&](float x) { return x * factor; });
        }
        std::vector<float> importance = make_importance(256, one_of({0, 1, 4, 10}), seed);
        const float reached = one_of({1, 0.5F, 0.01F});
        std::ranges::replace_if(
            importance, [&](float) { return random.uniform() >= reached; }, 0.0F);
        CAPTURE(type.name, seed);
        encoded(type, slab_of(weights, importance), fastest_backend(), static_cast<Effort>(seed % 3));
    }
}

TEST_CASE("zero blocks stay zero, tiny rows stay finite, and other rows keep their bytes",
          "[hard-case][row-3][row-4]") {
    const TensorType type = GENERATE(from_range(encodable_block_types()));
    const Backend backend = GENERATE(from_range(available_backends()));
    const std::vector<float> importance = make_importance(row * GENERATE(0, 1), 1, 8);
    CAPTURE(type.name, name_of(backend), importance.size());

    std::vector<float> weights = make_weights(Shape::normal, 8 * row, 8);
    const auto row_of = [](auto& values, std::size_t index) { return std::span(values).subspan(index * row, row); };
    const std::vector<std::byte> last_row = encoded(type, slab_of(row_of(weights, 7), importance));
    std::size_t index = 0;
    for (const float factor : {0.0F, 1e-6F, 1e-12F, 1e-25F, 1e-38F}) {
        for (float& weight : row_of(weights, index++)) {
            weight *= factor;
        }
    }
    std::ranges::fill(row_of(weights, 5).first(256), 0.0F);
    std::ranges::fill(row_of(weights, 6).subspan(32, 16), 0.0F);

    const std::vector<std::byte> blocks = encoded(type, slab_of(weights, importance), backend);
    const std::vector<float> result = decoded(type, blocks);
    CHECK(std::ranges::count(row_of(result, 0), 0.0F) == row);
    CHECK(std::ranges::count(row_of(result, 5).first(256), 0.0F) == 256);
    for (index = 1; index < 7; ++index) {
        CHECK(relative_error(row_of(weights, index), row_of(result, index), importance) <= 1);
    }
    CHECK(std::ranges::equal(std::span(blocks).last(last_row.size()), last_row));
}

TEST_CASE("the round trip names the first block with a weight that cannot be stored",
          "[hard-case][row-1][row-6][row-7]") {
    const TensorType type =
        GENERATE(filter([](const TensorType& t) { return can_encode(t); }, from_range(tensor_types)));
    const Backend backend = GENERATE(from_range(available_backends()));
    const std::vector<float> importance = make_importance(row * GENERATE(0, 1), 1, 9);
    const bool has_wide_range = type.name == "F32" || type.name == "BF16" || type.name == "MXFP4";
    for (const float bad : {NAN, -INFINITY, 1e10F, 3e38F}) {
        if (has_wide_range && std::isfinite(bad)) {
            continue;
        }
        for (const std::size_t position : {300, 1023}) {
            CAPTURE(type.name, name_of(backend), importance.size(), bad, position);
            std::vector<float> weights = make_weights(Shape::normal, 2 * row, 9);
            weights[position] = weights.back() = bad;
            std::vector<std::byte> blocks(type.bytes_for(weights.size()));
            CHECK(encode(type, slab_of(weights, importance), blocks, backend).failed_block ==
                  position / type.block_weights);
        }
    }
}

TEST_CASE("the round trip measures the real error, and notices wrong blocks") {
    const TensorType type = GENERATE(from_range(encodable_block_types()));
    const Backend backend = GENERATE(from_range(available_backends()));
    CAPTURE(type.name, name_of(backend));
    const std::vector<float> weights = make_weights(Shape::normal, 9 * row, 10);
    const std::vector<float> importance = make_importance(row, 1, 10);
    const Slab slab = slab_of(weights, importance);
    std::vector<std::byte> blocks = encoded(type, slab);

    const RoundTrip good = compare(type, slab, blocks, backend);
    CHECK(
        std::abs(good.squared_error / good.squared_source / relative_error(weights, decoded(type, blocks), importance) -
                 1) < 1e-3);

    const auto block = [&](std::size_t index) {
        return std::span(blocks).subspan(index * type.block_bytes, type.block_bytes);
    };
    std::ranges::fill(block(17), std::byte{0});
    CHECK(compare(type, slab, blocks, backend).failed_block == 17);
    std::ranges::copy(block(2), block(3).begin());
    CHECK(compare(type, slab, blocks, backend).failed_block == 3);
}

TEST_CASE("importance lowers the error that it weights, and all-zero importance is harmless") {
    const TensorType type = GENERATE(from_range(encodable_block_types()));
    CAPTURE(type.name);
    const std::vector<float> weights = make_weights(Shape::normal, 64 * row, 11);
    const std::vector<float> importance = make_importance(row, 2, 11);
    const auto result_with = [&](std::span<const float> used) {
        return decoded(type, encoded(type, slab_of(weights, used)));
    };
    const std::vector<float> plain = result_with({});
    CHECK(relative_error(weights, result_with(importance), importance) < relative_error(weights, plain, importance));
    CHECK(relative_error(weights, result_with(std::vector<float>(row))) <= relative_error(weights, plain));
}

}  // namespace
}  // namespace quantlane::test
