// The fuzzers' seeds, and seeded damage to them, through the fuzzers' entry points. scripts/fuzz searches further.
#include <algorithm>

#include "formats/error.h"
#include "quantizers/random.h"
#include "tests/fuzz/targets.h"
#include "tests/support/catch.h"

namespace quantlane::fuzz {
namespace {

std::string damaged_copy(std::string input, Random& random) {
    constexpr std::string_view awkward("\0\1\x7F\x80\xFF\n 09\"{*", 12);
    const std::size_t at = random.bits() % input.size();
    const std::size_t length = 1 + random.bits() % 8;
    switch (random.bits() % 5) {
        case 0:
            return input.substr(0, at);
        case 1:
            return input.erase(at, length);
        case 2:
            return input.insert(at, input.substr(random.bits() % input.size(), length));
        case 3:
            return input.replace(at, length, length, awkward[random.bits() % awkward.size()]);
        default:
            input[at] = static_cast<char>(input[at] ^ 1 << random.bits() % 8);
            return input;
    }
}

TEST_CASE("each parser takes its seeds, and takes or refuses damaged copies with an error", "[fuzz]") {
    constexpr int copies = 1000;
    const Target* target = GENERATE(from_range(targets));
    CAPTURE(target->name);
    const std::vector<std::string> seeds = target->seeds();
    for (std::size_t seed = 0; seed < seeds.size(); ++seed) {
        CAPTURE(seed);
        CHECK_NOTHROW(target->run(seeds[seed]));
    }

    Random random(1);
    int refused = 0;
    for (int copy = 0; copy < copies; ++copy) {
        const std::string input = damaged_copy(seeds[copy % seeds.size()], random);
        try {
            target->run(input);
        } catch (const Error& error) {
            ++refused;
            CAPTURE(copy, error.what());
            CHECK(!error.remedy().empty());
            CHECK(std::ranges::none_of(std::string_view(error.what()), [](unsigned char c) { return c < ' '; }));
        } catch (const std::exception& fault) {
            FAIL("copy " << copy << ": " << fault.what());
        }
    }
    CHECK(refused > 0);
    CHECK(refused < copies);
}

}  // namespace
}  // namespace quantlane::fuzz
