// Built on the scalar lanes. The invariance tests carry the result over to the other back ends.
// The namespace is its own, or the linker would put this copy of the search into the scalar back end.
#define QUANTLANE_BACKEND tested_lanes

#include <algorithm>
#include <cmath>

#include "quantizers/random.h"
#include "quantizers/search/nearest_entry.h"
#include "tests/support/catch.h"

namespace quantlane::tested_lanes {
namespace {

TEMPLATE_TEST_CASE("the grid search finds what brute force finds", "", blocks::IQ1_S, blocks::IQ2_XXS, blocks::IQ2_XS,
                   blocks::IQ2_S, blocks::IQ3_XXS, blocks::IQ3_S) {
    using Nearest = NearestEntry<TestType>;
    constexpr int size = TestType::entry_size;
    const float lowest = TestType::levels[0];
    const float gap = TestType::levels[1] - lowest;
    const float span = std::ranges::max(TestType::levels) - lowest;

    Random random(14);
    for (int trial = 0; trial < 2000; ++trial) {
        Floats targets[size];
        Floats importance[size];
        for (int c = 0; c < size; ++c) {
            targets[c] = lowest - gap + (span + 2 * gap) * random.uniform();
            importance[c] = std::exp(static_cast<float>(trial % 3) * random.normal());
        }
        Floats scaled[size];
        Nearest::scale_importance(importance, scaled);
        const auto distance = [&](int entry) {
            double sum = 0;
            for (int c = 0; c < size; ++c) {
                sum += scaled[c].raw * std::pow(double{targets[c].raw} - TestType::grid[entry * size + c], 2);
            }
            return sum;
        };
        double least = INFINITY;
        for (int entry = 0; entry < blocks::grid_entries<TestType>; ++entry) {
            least = std::min(least, distance(entry));
        }

        const Ints key = Nearest::find(targets, scaled);
        const int found = Nearest::index_of(key).value();
        Floats levels[size];
        Nearest::levels_of(key, levels);
        CAPTURE(trial, found);
        // Each position's cost is rounded to a whole unit; a gap between levels is thousands.
        REQUIRE(distance(found) <= least + size);
        REQUIRE(std::ranges::equal(levels, std::span(TestType::grid).subspan(found * size, size), {}, &Floats::raw));
    }
}

}  // namespace
}  // namespace quantlane::tested_lanes
