#include "quantizers/software_fma.h"

#include <cmath>
#include <random>

#include "tests/support/catch.h"

namespace quantlane::test {
namespace {

bool fuses_rightly(float a, float b, float c) {
    const float ours = software_fma(a, b, c);
    const float expected = std::fma(a, b, c);
    return std::isnan(expected) ? std::isnan(ours)
                                : std::bit_cast<std::uint32_t>(ours) == std::bit_cast<std::uint32_t>(expected);
}

TEST_CASE("the software multiply-add gives the C library's bits, also beside a tie") {
    std::mt19937 random(1);
    const auto any = [&] { return std::bit_cast<float>(static_cast<std::uint32_t>(random())); };
    int wrong = 0;
    for (int i = 0; i < 100'000; ++i) {
        const float a = any();
        const float b = any();
        // Each product is a tie between two floats, which the tiny term must break.
        const float tiny = i % 2 == 0 ? 0x1p-80F : -0x1p-80F;
        const auto odd = static_cast<float>(4097 + 2 * (i / 2 % 800));
        wrong += fuses_rightly(a, b, any()) && fuses_rightly(a, b, -a * b) && fuses_rightly(odd, 4097, tiny) ? 0 : 1;
    }
    CHECK(wrong == 0);
    CHECK(fuses_rightly(-0.0F, 1, -0.0F));
    CHECK(fuses_rightly(INFINITY, 1, 1));
}

}  // namespace
}  // namespace quantlane::test
