// Our encoders beside ggml's, on the same weights.
#include "bench/ggml_peer.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"
#include "tests/support/peer.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

TEST_CASE("ggml decodes our blocks as we do, and its own blocks have no less error") {
    if (skip_without_peer()) {
        return;
    }
    const GgmlPeer peer(cache_path("peer"));
    const TensorType type = GENERATE(filter(GgmlPeer::knows, from_range(encodable_block_types())));
    constexpr std::size_t row = 2048;
    const std::vector<float> importance = make_importance(row * GENERATE(0, 1), 1, 15);
    if (importance.empty() && peer.needs_importance(type)) {
        return;
    }
    const std::vector<float> weights = make_weights(GENERATE(Shape::normal, Shape::heavy_tails), 32 * row, 15);
    CAPTURE(type.name, importance.size());

    const std::vector<std::byte> ours = encoded(type, slab_of(weights, importance));
    CHECK((peer.decode(type, ours) == decoded(type, ours)));

    std::vector<std::byte> theirs(ours.size());
    peer.encode(type, weights, row, importance, theirs);
    const bool gains_most = type.name.starts_with("IQ2") || type.name.starts_with("IQ4") || type.name == "IQ3_XXS";
    // Q1_0 without importance has one best answer, which both find.
    CHECK(block_error(weights, peer.decode(type, ours), importance) <=
          (gains_most ? 0.97 : 1.000001) * block_error(weights, peer.decode(type, theirs), importance));
}

}  // namespace
}  // namespace quantlane::test
