#include "quantizers/feedback/feedback.h"

#include <algorithm>
#include <cmath>

#include "formats/registry.h"
#include "tests/support/catch.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

constexpr std::size_t feedback_length = 512;

// Inputs by turn: each is `share` of the one nine turns later, plus noise of its own. The root of their second moment
// is then known in closed form.
std::vector<float> root_of_chain(float share) {
    std::vector<float> root(feedback_length * feedback_length);
    for (std::size_t line = 0; line < feedback_length; ++line) {
        float entry = 1;
        for (std::size_t column = line; column < feedback_length; column += 9, entry *= share) {
            root[line * feedback_length + column] = entry;
        }
    }
    return root;
}

// The expected squared error of the rows' products with those inputs.
double chain_loss(std::span<const float> weights, std::span<const float> stored, std::span<const std::uint32_t> order,
                  float share) {
    double loss = 0;
    for (std::size_t start = 0; start < weights.size(); start += feedback_length) {
        std::array<double, 9> carried{};
        for (std::size_t turn = 0; turn < feedback_length; ++turn) {
            double& sum = carried.at(turn % 9);
            sum = share * sum + weights[start + order[turn]] - stored[start + order[turn]];
            loss += sum * sum;
        }
    }
    return loss;
}

TEST_CASE("feedback lowers the error of products, with the same bytes on every back end") {
    const TensorType& type = type_named(GENERATE(from_range(encodable_block_types())).name);
    if (!takes_feedback(type)) {
        CHECK((type.name.ends_with("FP4") || type.name == "TQ1_0" || type.name == "TQ2_0"));
        return;
    }
    constexpr float share = 0.8F;  // Perfect feedback would leave 1 - share^2 = 0.36 of the error.
    static const std::vector<float> root = root_of_chain(share);
    const std::vector<std::uint32_t> order = feedback_order(type, make_importance(feedback_length, 1, 1));
    const Feedback feedback(type, order, root);
    const std::vector<float> weights = make_weights(Shape::normal, 17 * feedback_length, 2);
    std::vector<std::byte> blocks(type.bytes_for(weights.size()));
    CAPTURE(type.name);
    REQUIRE(encode_with_feedback(feedback, weights, blocks, fastest_backend()));

    const double plain = chain_loss(weights, decoded(type, encoded(type, slab_of(weights))), order, share);
    CHECK(chain_loss(weights, decoded(type, blocks), order, share) <
          (type.bits_per_weight() < 2.6 ? 0.7 : 0.5) * plain);

    for (const Backend backend : available_backends()) {
        std::vector<std::byte> line(type.bytes_for(feedback_length));
        REQUIRE(encode_with_feedback(feedback, std::span(weights).last(feedback_length), line, backend));
        CAPTURE(name_of(backend));
        CHECK(std::ranges::equal(line, std::span(blocks).last(line.size())));
    }
}

TEST_CASE("the most important column is rounded first, and its group and block with it") {
    std::vector<float> importance(feedback_length, 1);
    importance[300] = 9;
    const std::vector<std::uint32_t> order = feedback_order(type_named("Q4_K"), importance);
    CHECK(std::vector{order[0], order[1], order[32], order[256]} == std::vector<std::uint32_t>{300, 288, 256, 0});
    CHECK(feedback_order(type_named("IQ2_XS"), importance)[0] == 296);
}

}  // namespace
}  // namespace quantlane::test
