#include <algorithm>

#include <fmt/format.h>
#include <xxhash.h>

#include "formats/registry.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

// A block of each shape, and then some, so that the widest vector has a full tile and a tail.
std::vector<float> mixed_weights(int seed) {
    std::vector<float> weights = make_weights(Shape::near_underflow, 7UL * 256, seed);
    for (const Shape shape : all_shapes()) {
        std::ranges::copy(make_weights(shape, 256, seed), std::back_inserter(weights));
    }
    return weights;
}

TEST_CASE("every back end writes the stored checksums", "[hard-case][row-31]") {
    const Backend backend = GENERATE(from_range(available_backends()));
    const std::vector<float> weights = mixed_weights(1);
    const std::vector<float> importance = make_importance(256, 2, 1);

    std::string table;
    for (const TensorType& type : tensor_types) {
        if (!can_encode(type)) {
            continue;
        }
        table += fmt::format("{:9}", type.name);
        for (const Effort effort : {Effort::fast, Effort::normal, Effort::thorough}) {
            for (const Slab& slab : {slab_of(weights), slab_of(weights, importance)}) {
                const std::vector<std::byte> blocks = encoded(type, slab, backend, effort);
                table += fmt::format(" {:016x}", XXH64(blocks.data(), blocks.size(), 0));
            }
        }
        table += '\n';
    }
    if (table != read_file(QUANTLANE_SOURCE_DIR "/tests/quantizers/checksums.txt")) {
        const std::string written = QUANTLANE_BIN_DIR "/../checksums.txt";
        write_file(written, table);
        FAIL(name_of(backend) << " differs. If a search was meant to change, the new table is " << written);
    }
    SUCCEED();
}

TEST_CASE("every back end writes the same bytes as the scalar one") {
    const TensorType type = GENERATE(from_range(encodable_block_types()));
    const int seed = GENERATE(2, 3, 4);
    const std::vector<float> weights = mixed_weights(seed);
    const std::vector<float> importance = make_importance(256, 3.0F * static_cast<float>(seed - 2), seed);
    const std::vector<std::byte> expected = encoded(type, slab_of(weights, importance), Backend::scalar);
    for (const Backend backend : available_backends()) {
        CAPTURE(type.name, seed, name_of(backend));
        CHECK((encoded(type, slab_of(weights, importance), backend) == expected));
    }
}

TEST_CASE("the bytes do not depend on where slabs are cut, and each expert has its own importance") {
    const TensorType type = GENERATE(from_range(encodable_block_types()));
    const Backend backend = GENERATE(from_range(available_backends()));
    CAPTURE(type.name, name_of(backend));
    const std::size_t length = 3UL * type.block_weights;
    const std::size_t matrix = 4 * length;
    const std::vector<float> weights = make_weights(Shape::normal, 3 * matrix, 5);
    const std::vector<float> importance = make_importance(3 * length, 2, 5);

    std::vector<std::byte> expected;
    for (std::size_t expert = 0; expert < 3; ++expert) {
        const Slab alone = slab_of(std::span(weights).subspan(expert * matrix, matrix),
                                   std::span(importance).subspan(expert * length, length));
        std::ranges::copy(encoded(type, alone), std::back_inserter(expected));
    }

    std::vector<std::byte> pieces;
    std::size_t first = 0;
    for (const std::size_t block_count : {1, 17, 2, 16}) {
        const auto piece = std::span(weights).subspan(first, block_count * type.block_weights);
        const Slab slab{&type_named("F32"), std::as_bytes(piece), importance, length, matrix, first};
        std::ranges::copy(encoded(type, slab, backend), std::back_inserter(pieces));
        first += piece.size();
    }
    CHECK((pieces == expected));
}

TEST_CASE("a 16-bit source gives the same bytes as its values in F32") {
    const TensorType& source_type = type_named(GENERATE("F16", "BF16"));
    const TensorType& type = type_named(GENERATE("Q8_0", "Q4_K", "F32"));
    const Backend backend = GENERATE(from_range(available_backends()));
    const std::vector<std::byte> narrow = encoded(source_type, slab_of(mixed_weights(6)));
    CAPTURE(source_type.name, type.name, name_of(backend));
    CHECK((encoded(type, {&source_type, narrow}, backend) == encoded(type, slab_of(decoded(source_type, narrow)))));
}

}  // namespace
}  // namespace quantlane::test
