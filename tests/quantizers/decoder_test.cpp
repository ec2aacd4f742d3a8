#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "formats/registry.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

template <class Value>
std::vector<float> decoded_values(std::string_view type, const std::vector<Value>& values, Backend backend) {
    return decoded(type_named(type), std::as_bytes(std::span(values)), backend);
}

template <class Values>
std::vector<std::byte> bytes_of(const Values& values) {
    const auto bytes = std::as_bytes(std::span(values));
    return {bytes.begin(), bytes.end()};
}

TEST_CASE("decoders give the golden values bit for bit, from any number of blocks") {
    if (skip_without(shared_path("data/golden"))) {
        return;
    }
    for (const TensorType& type : tensor_types) {
        if (type.kind != TypeKind::blocks && type.name != "F16" && type.name != "BF16") {
            continue;
        }
        const std::string stem = "data/golden/" + std::string(type.name);
        const std::vector<std::byte> blocks = bytes_of(read_file(shared_path(stem + ".blocks")));
        const std::vector<std::byte> expected = bytes_of(read_file(shared_path(stem + ".f32")));
        for (const Backend backend : available_backends()) {
            CAPTURE(type.name, name_of(backend));
            CHECK(bytes_of(decoded(type, blocks, backend)) == expected);

            const std::vector<std::byte> three(blocks.begin(), blocks.begin() + 3L * type.block_bytes);
            CHECK(std::ranges::equal(bytes_of(decoded(type, three, backend)),
                                     std::span(expected).first(12UL * type.block_weights)));
        }
    }
}

TEST_CASE("plain numbers decode to their values") {
    const Backend backend = GENERATE(from_range(available_backends()));
    CHECK(decoded_values<std::int8_t>("I8", {-128, 127}, backend) == std::vector<float>{-128, 127});
    CHECK(decoded_values<std::int16_t>("I16", {-32768, 5}, backend) == std::vector<float>{-32768, 5});
    CHECK(decoded_values<std::int32_t>("I32", {-70000}, backend) == std::vector<float>{-70000});
    CHECK(decoded_values<std::int64_t>("I64", {1LL << 40}, backend) == std::vector<float>{0x1p40F});
    CHECK(decoded_values<double>("F64", {-0.25}, backend) == std::vector<float>{-0.25F});
    CHECK(decoded_values<std::uint8_t>("F8_E4M3", {0x01, 0x08, 0x38, 0x7e, 0xb9}, backend) ==
          std::vector<float>{0x1p-9F, 0x1p-6F, 1, 448, -1.125F});
    CHECK(std::isnan(decoded_values<std::uint8_t>("F8_E4M3", {0xff}, backend)[0]));
}

TEST_CASE("narrowing keeps every 16-bit value, and takes the even one between two") {
    const Backend backend = GENERATE(from_range(available_backends()));
    const auto [name, finite_count] = GENERATE(std::pair("F16", 0x7c00), std::pair("BF16", 0x7f80));
    std::vector<std::uint16_t> codes(finite_count);
    std::iota(codes.begin(), codes.end(), 0);
    const std::vector<float> values = decoded_values(name, codes, backend);

    std::vector<float> inputs;
    std::vector<std::uint16_t> expected;
    for (int code = 0; code + 1 < finite_count; ++code) {
        const float between = values[code] + (values[code + 1] - values[code]) / 2;
        inputs.insert(inputs.end(),
                      {values[code], std::nextafter(between, 0.0F), -between, std::nextafter(between, INFINITY)});
        for (const int nearest : {code, code, 0x8000 + code + code % 2, code + 1}) {
            expected.push_back(static_cast<std::uint16_t>(nearest));
        }
    }
    CHECK((encoded(type_named(name), slab_of(inputs), backend) == bytes_of(expected)));
}

}  // namespace
}  // namespace quantlane::test
