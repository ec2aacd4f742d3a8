#include <algorithm>
#include <cmath>
#include <string>

#include <fmt/format.h>

#include "formats/registry.h"
#include "quantizers/random.h"
#include "tests/support/catch.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

const TensorType& tqp_variant(int planes, std::string_view suffix) {
    return type_named(fmt::format("TQ{}P{}", planes, suffix));
}

// Written from the specification alone, with none of the layouts' code. It takes finite scales only.
float specified_weight(const std::byte* block, int planes, int size, bool has_group_scales, int i) {
    const auto byte = [&](int place) { return std::to_integer<int>(block[place]); };
    const auto half = [&](int place) {
        const int bits = byte(place) + 256 * byte(place + 1);
        const int exponent = bits / 1024 % 32;
        const auto digits = static_cast<float>(bits % 1024 + (exponent > 0 ? 1024 : 0));
        return std::ldexp(bits >= 32768 ? -digits : digits, std::max(exponent, 1) - 25);
    };
    float sum = 0;
    for (int k = 0; k < planes; ++k) {
        const int place = size >= 128 ? 32 * (i / 128) + i % 32 : i / 4;
        const int pair = size >= 128 ? i / 32 % 4 : i % 4;
        const int code = (byte(k * size / 4 + place) >> (2 * pair)) % 4;
        float scale = half((has_group_scales ? 70 : size / 4) * planes + 2 * k);
        if (has_group_scales) {
            std::uint64_t field = 0;
            for (int j = 5; j >= 0; --j) {
                field = 256 * field + byte(64 * planes + 6 * k + j);
            }
            scale *= static_cast<float>((field >> (6 * (i / 32))) % 64);
        }
        sum += code == 3 ? NAN : scale * static_cast<float>(code - 1);
    }
    return sum;
}

TEST_CASE("every TQ{K}P variant has the specification's id and size, and decodes as it says") {
    struct Variant {
        std::string_view suffix;
        int size;
        std::array<std::uint32_t, 4> ids;
    };
    const int planes = GENERATE(1, 2, 3, 4);
    const Variant variant = GENERATE(Variant{"", 256, {44, 42, 43, 45}}, Variant{"_G32", 32, {46, 49, 52, 55}},
                                     Variant{"_G64", 64, {47, 50, 53, 56}}, Variant{"_G128", 128, {48, 51, 54, 57}},
                                     Variant{"_Q4K6", 256, {1058, 1059, 1060, 1061}});
    const TensorType& type = tqp_variant(planes, variant.suffix);
    const bool has_group_scales = variant.suffix == "_Q4K6";
    CAPTURE(type.name);
    CHECK(type.id == variant.ids.at(planes - 1));
    REQUIRE(type.block_weights == variant.size);
    REQUIRE(type.block_bytes == planes * (has_group_scales ? 72 : variant.size / 4 + 2));

    for (const Shape shape : all_shapes()) {
        const std::vector<float> weights = make_weights(shape, 512, planes);
        const std::vector<std::byte> blocks = encoded(type, slab_of(weights));
        std::vector<float> expected(weights.size());
        for (int i = 0; i < 512; ++i) {
            expected[i] =
                specified_weight(&blocks[type.bytes_for(i)], planes, variant.size, has_group_scales, i % variant.size);
        }
        for (const Backend backend : available_backends()) {
            CAPTURE(shape, name_of(backend));
            CHECK((decoded(type, blocks, backend) == expected));
        }
    }
}

TEST_CASE("smaller groups never give a higher error") {
    const int planes = GENERATE(1, 2, 3, 4);
    const Shape shape = GENERATE(Shape::normal, Shape::heavy_tails, Shape::uneven_groups, Shape::sparse);
    const std::vector<float> weights = make_weights(shape, 32768, 14);
    const std::vector<float> importance = make_importance(GENERATE(0, 512), 1, 14);
    const auto error = [&](std::string_view suffix) {
        const TensorType& type = tqp_variant(planes, suffix);
        return relative_error(weights, decoded(type, encoded(type, slab_of(weights, importance))), importance);
    };
    CAPTURE(planes, shape, importance.size());
    const std::array errors{error("_G32"), error("_G64"), error("_G128"), error("")};
    CHECK(std::ranges::is_sorted(errors));
    CHECK(error("_Q4K6") <= errors.back());
}

TEST_CASE("weights that are sums of planes already keep their scales") {
    const int planes = GENERATE(2, 3, 4);
    const int source_planes = GENERATE_COPY(range(2, planes + 1));
    const TensorType& type = tqp_variant(planes, "");
    Random random(15);
    int exact_blocks = 0;
    for (int block = 0; block < 40; ++block) {
        std::vector<float> weights(256);
        for (int plane = 0; plane < source_planes; ++plane) {
            const float scale = 0.01F + 0.05F * random.uniform();
            for (float& weight : weights) {
                weight += scale * static_cast<float>(static_cast<int>(random.bits() % 3) - 1);
            }
        }
        exact_blocks += relative_error(weights, decoded(type, encoded(type, slab_of(weights)))) < 1e-6 ? 1 : 0;
    }
    // By chance, a block can lack one of its outermost sums, or have two scales too close to tell apart.
    CAPTURE(planes, source_planes);
    CHECK(exact_blocks >= 30);
}

TEST_CASE("TQ{K}P meets its error bounds on Student's t weights") {
    const auto [name, bound] = GENERATE(std::pair("TQ1P", 0.233), std::pair("TQ2P", 0.0378), std::pair("TQ3P", 0.0042),
                                        std::pair("TQ4P", 0.00047));
    Random random(12);
    std::vector<float> weights(512 * 512UL);
    std::ranges::generate(weights, [&] { return 0.02F * random.student_t(8); });
    CAPTURE(name);
    CHECK(relative_error(weights, decoded(type_named(name), encoded(type_named(name), slab_of(weights)))) <= bound);
}

TEST_CASE("weights that are ternary already come back exactly") {
    const TensorType& type = type_named(GENERATE("TQ1_0", "TQ2_0", "Q2_0", "TQ1P", "TQ2P", "TQ3P", "TQ4P", "TQ1P_G32",
                                                 "TQ2P_G64", "TQ3P_G128", "TQ4P_G32"));
    const Effort effort = GENERATE(Effort::fast, Effort::normal, Effort::thorough);
    const std::vector<float> importance = make_importance(512UL * GENERATE(0, 1), 2, 13);
    Random random(13);
    std::vector<float> weights(32 * 512UL);
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const std::size_t block = i / 256;
        const auto scale = static_cast<float>(1025 + block * 13) * 0x1p-16F;
        weights[i] = scale * static_cast<float>(static_cast<int>(random.bits() % 3) - 1);
    }
    CAPTURE(type.name, effort, importance.size());
    CHECK((decoded(type, encoded(type, slab_of(weights, importance), fastest_backend(), effort)) == weights));
}

TEST_CASE("a TQ{K}P block is its planes, each decoded as TQ2_0 and added in order") {
    const int planes = GENERATE(1, 2, 3, 4);
    const TensorType& type = type_named("TQ" + std::to_string(planes) + "P");
    const std::vector<std::byte> block = encoded(type, slab_of(make_weights(Shape::normal, 256, planes)));

    std::vector<float> sum(256);
    for (long plane = 0; plane < planes; ++plane) {
        std::vector<std::byte> single(block.begin() + 64 * plane, block.begin() + 64 * (plane + 1));
        single.insert(single.end(), {block[64L * planes + 2 * plane], block[64L * planes + 2 * plane + 1]});
        std::ranges::transform(sum, decoded(type_named("TQ2_0"), single), sum.begin(), std::plus());
    }
    CHECK(decoded(type, block) == sum);
}

}  // namespace
}  // namespace quantlane::test
