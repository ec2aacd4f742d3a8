// Awkward weights in every type, with importance and without, on the stand-in GPU and on each CPU back end.
#include <algorithm>
#include <cmath>

#include "formats/registry.h"
#include "quantizers/gpu/gpu_codec.h"
#include "tests/gpu/host_device.h"
#include "tests/support/catch.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

constexpr std::size_t hard_row = 512;

auto every_encodable_type() {
    return Catch::Generators::filter([](const TensorType& type) { return can_encode(type); },
                                     Catch::Generators::from_range(tensor_types));
}

// Empty if the round trip fails.
std::vector<std::byte> encoded_on_stand_in(const TensorType& type, Slab slab) {
    HostDevice device;
    gpu::GpuCodec codec(device, gpu::Footprint::of(type, slab, slab.matrix_weights));
    const std::span<std::byte> pinned = codec.source_buffer(slab.bytes.size());
    std::ranges::copy(slab.bytes, pinned.begin());
    slab.bytes = pinned;
    codec.start_encoding(type, slab, Effort::normal);
    const gpu::Encoded result = codec.finish_encoding();
    return result.passed ? std::vector(result.blocks.begin(), result.blocks.end()) : std::vector<std::byte>();
}

std::vector<float> awkward_rows() {
    std::vector<float> weights;
    const auto add_row = [&](Shape shape, float factor = 1) {
        for (const float weight : make_weights(shape, hard_row, 12)) {
            weights.push_back(factor * weight);
        }
        return std::span(weights).last(hard_row);
    };
    for (const float factor : {0.0F, 1e-6F, 1e-12F, 1e-25F, 1e-38F}) {
        add_row(Shape::normal, factor);
    }
    std::ranges::fill(add_row(Shape::normal).first(256), 0.0F);
    std::ranges::fill(add_row(Shape::normal).subspan(32, 16), 0.0F);
    for (const Shape shape : {Shape::constant, Shape::negative, Shape::one_outlier}) {
        add_row(shape);
    }
    return weights;
}

TEST_CASE("zeros, tiny rows, constants and outliers come out alike everywhere, and no worse than zeros",
          "[hard-case][row-3][row-4][row-5]") {
    const TensorType type = GENERATE(every_encodable_type());
    const std::vector<float> importance = make_importance(hard_row * GENERATE(0, 1), 1, 12);
    const bool all_zeros = GENERATE(false, true);
    const std::vector<float> weights = all_zeros ? std::vector<float>(8 * hard_row) : awkward_rows();
    CAPTURE(type.name, importance.size(), all_zeros);

    const Slab slab = slab_of(weights, importance);
    const std::vector<std::byte> blocks = encoded_on_stand_in(type, slab);
    for (const Backend backend : available_backends()) {
        CAPTURE(name_of(backend));
        REQUIRE((encoded(type, slab, backend) == blocks));
    }
    // Against a source of zeros any error is infinite, and a scale that is not finite gives NaN.
    const std::vector<float> result = decoded(type, blocks);
    for (std::size_t first = 0; first < weights.size(); first += hard_row / 2) {
        CAPTURE(first);
        const auto half_row = [](const std::vector<float>& all, std::size_t start) {
            return all.empty() ? std::span<const float>() : std::span(all).subspan(start % all.size(), hard_row / 2);
        };
        CHECK(relative_error(half_row(weights, first), half_row(result, first), half_row(importance, first)) <= 1);
    }
}

TEST_CASE("the GPU's round trip fails on every weight that the CPU's does", "[hard-case][row-1][row-6][row-7]") {
    const TensorType type = GENERATE(every_encodable_type());
    const std::vector<float> importance = make_importance(hard_row * GENERATE(0, 1), 1, 13);
    for (const float last : {NAN, INFINITY, 1e10F, 1e5F}) {
        CAPTURE(type.name, importance.size(), last);
        std::vector<float> weights = make_weights(Shape::normal, hard_row, 13);
        weights.back() = last;
        const Slab slab = slab_of(weights, importance);
        std::vector<std::byte> blocks(type.bytes_for(hard_row));
        const bool fails = encode(type, slab, blocks, fastest_backend()).failed_block.has_value();
        CHECK(encoded_on_stand_in(type, slab).empty() == fails);
        CHECK((fails || (std::isfinite(last) && type.name != "F16")));
    }
}

}  // namespace
}  // namespace quantlane::test
