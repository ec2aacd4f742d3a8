#include <fmt/format.h>
#include <quantlane.h>

#include <algorithm>
#include <cmath>

#include "formats/registry.h"
#include "lib/source/gguf_source.h"
#include "tests/capi/c_type.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/process.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

using Catch::Contains;

TEST_CASE("each type has its own id, and the C calls give the library's bytes") {
    const TensorType type = GENERATE(from_range(tensor_types));
    const quantlane_type id = c_type(type);
    REQUIRE(quantlane_type_name(id) == type.name);
    CHECK(quantlane_block_values(id) == std::size_t(type.block_weights));
    CHECK(quantlane_row_bytes(id, 512) == type.bytes_for(512));
    if (!can_encode(type)) {
        return;
    }
    const std::vector<float> weights = make_weights(Shape::normal, 512, 1);
    const std::vector<float> importance = make_importance(256, 1, 2);
    std::vector<std::byte> blocks(type.bytes_for(512));
    REQUIRE(quantlane_encode(id, weights.data(), 2, 256, importance.data(), blocks.data()) == QUANTLANE_OK);
    CHECK((blocks == encoded(type, slab_of(weights, importance))));
    std::vector<float> values(512);
    REQUIRE(quantlane_decode(id, blocks.data(), 512, values.data()) == QUANTLANE_OK);
    CHECK((values == decoded(type, blocks)));
}

TEST_CASE("bad calls give a status and a cause") {
    std::vector<float> values(256, 1);
    std::vector<std::byte> blocks(1024);
    float result = 0;
    const auto refused = [](quantlane_status status, quantlane_status expected, const char* cause) {
        CHECK(status == expected);
        CHECK_THAT(quantlane_last_error(), Contains(cause));
    };
    CHECK(quantlane_type_name(4) == nullptr);
    CHECK(quantlane_row_bytes(QUANTLANE_TQ3P, 100) == 0);
    CHECK(quantlane_row_bytes(QUANTLANE_F32, SIZE_MAX) == 0);
    refused(quantlane_decode(999, blocks.data(), 256, values.data()), QUANTLANE_BAD_ARGUMENT, "unknown");
    refused(quantlane_decode(QUANTLANE_TQ3P, blocks.data(), 255, values.data()), QUANTLANE_BAD_ARGUMENT, "whole");
    refused(quantlane_decode(QUANTLANE_TQ3P, nullptr, 256, values.data()), QUANTLANE_BAD_ARGUMENT, "null");
    refused(quantlane_encode(QUANTLANE_TQ3P, values.data(), SIZE_MAX / 2, 256, nullptr, blocks.data()),
            QUANTLANE_BAD_ARGUMENT, "larger than memory");
    refused(quantlane_dot(QUANTLANE_Q8_0, blocks.data(), QUANTLANE_Q8_K, blocks.data(), 256, &result),
            QUANTLANE_BAD_ARGUMENT, "TQ{K}P");
    std::vector<float> bad = values;
    bad[7] = NAN;
    for (const quantlane_type type : {QUANTLANE_TQ3P, QUANTLANE_Q8_K, QUANTLANE_F16}) {
        refused(quantlane_encode(type, bad.data(), 1, 256, nullptr, blocks.data()), QUANTLANE_BAD_VALUE, "not finite");
    }
    refused(quantlane_encode(QUANTLANE_TQ3P, values.data(), 1, 256, bad.data(), blocks.data()), QUANTLANE_BAD_VALUE,
            "importance");
    quantlane_file* file = nullptr;
    refused(quantlane_open("absent.gguf", &file), QUANTLANE_BAD_FILE, "absent.gguf");
    quantlane_gpu_matrix* matrix = nullptr;
    refused(quantlane_gpu_upload(9999, QUANTLANE_TQ3P, blocks.data(), 1, 256, &matrix), QUANTLANE_GPU_FAILED, "GPU");
}

TEST_CASE("the C sample multiplies by a tensor of a TQ3P file") {
    const TempFolder folder;
    Model model;
    model.add("blk.0.attn_q.weight", {512, 3});
    model.write(folder / "in.gguf");
    const std::string path = folder / "modèle.gguf";
    REQUIRE(run({program("quantize"), folder / "in.gguf", "--type", "tq3p", "-o", path}).status == 0);

    const GgufSource source(path);
    std::vector<std::byte> blocks(source.tensors()[0].bytes());
    source.read(0, 0, blocks);
    const std::vector<float> weights = decoded(type_named("TQ3P"), blocks);
    std::array<double, 3> sums{};
    for (std::size_t i = 0; i < weights.size(); ++i) {
        sums.at(i / 512) += i % 2 == 0 ? weights[i] : -weights[i];
    }
    CHECK(run({program("multiply_sample"), path, "blk.0.attn_q.weight"}).out ==
          fmt::format("TQ3P, 3 rows times (1, -1, 1, ...): {:.4f}\n", fmt::join(sums, " ")));
    CHECK(run({program("multiply_sample"), path, "absent"}).status == 1);

    quantlane_file* file = nullptr;
    REQUIRE(quantlane_open(path.c_str(), &file) == QUANTLANE_OK);
    std::vector<std::byte> row(396);
    CHECK(quantlane_read_rows(file, 0, 2, 1, row.data()) == QUANTLANE_OK);
    CHECK(std::ranges::equal(row, std::span(blocks).last(396)));
    CHECK(quantlane_read_rows(file, 0, 2, 2, row.data()) == QUANTLANE_BAD_ARGUMENT);
    CHECK(quantlane_read_rows(file, 1, 0, 1, row.data()) == QUANTLANE_BAD_ARGUMENT);
    quantlane_close(file);
}

}  // namespace
}  // namespace quantlane::test
