#include <algorithm>
#include <cmath>
#include <vector>

#include "quantizers/codec.h"
#include "quantizers/random.h"
#include "tests/support/catch.h"

namespace quantlane::test {
namespace {

TEST_CASE("a distance is near its sum in doubles, and has the same bits on every back end") {
    Random random(5);
    const std::size_t count = GENERATE(1, 3, 128) * distance_chains;
    std::vector<float> a(count);
    std::vector<float> b(count);
    std::vector<float> importance(GENERATE(false, true) ? count : 0);
    std::ranges::generate(importance, [&] { return random.uniform(); });
    Distance exact;
    for (std::size_t i = 0; i < count; ++i) {
        a[i] = random.normal();
        b[i] = a[i] + 0.1F * random.normal();
        const double miss = std::abs(b[i] - a[i]);
        const double weight = importance.empty() ? 1 : importance[i];
        exact = {exact.squared_error + weight * miss * miss, exact.squared_source + weight * a[i] * a[i],
                 std::max(exact.largest_miss, miss)};
    }
    const Distance scalar = distance(a, b, importance, Backend::scalar);
    CHECK(std::abs(scalar.squared_error / exact.squared_error - 1) < 1e-6);
    CHECK(std::abs(scalar.squared_source / exact.squared_source - 1) < 1e-6);
    for (const Backend backend : available_backends()) {
        const Distance found = distance(a, b, importance, backend);
        CHECK(found.squared_error == scalar.squared_error);
        CHECK(found.squared_source == scalar.squared_source);
        CHECK(found.largest_miss == exact.largest_miss);
    }
}

}  // namespace
}  // namespace quantlane::test
