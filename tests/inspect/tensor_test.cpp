#include <fmt/format.h>

#include <cmath>

#include "formats/registry.h"
#include "tests/inspect/inspector.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace quantlane::test {
namespace {

TEST_CASE("statistics count what is not finite, and describe the rest") {
    const Inspector inspector(gguf_of({{"a", {5, 2}, 0, bytes_of<float>({2, 4, 4, NAN, 4, 5, 5, 7, 9, INFINITY})},
                                       {"flat", {3}, 0, bytes_of<float>({0, 0, 0})},
                                       {"empty", {0}, 0, ""}}));
    const Json report = inspector.json({"tensor", "m.gguf", "a", "--bins", "2"});
    CHECK(report["not_finite"].count() == 2);
    CHECK(report["minimum"].real() == 2);
    CHECK(report["maximum"].real() == 9);
    CHECK(report["mean"].real() == 5);
    CHECK(report["deviation"].real() == 2);
    CHECK(reals_of(report["histogram"]) == std::vector<double>{6, 2});
    check_contains(inspector.text({"tensor", "m.gguf", "a", "--bins", "2", "--values", "3,7-8"}),
                   {"6  " + std::string(48, '#') + "\n", "2  " + std::string(16, '#') + "\n", "0       3  nan\n",
                    "1       2  7\n", "1       3  9\n"});
    check_contains(inspector.text({"tensor", "m.gguf", "flat"}), {"3: 3 zero", "0 to 0"});
    check_contains(inspector.text({"tensor", "m.gguf", "empty"}), {"0: 0 zero"});
    check_contains(inspector.text({"tensor", "m.gguf", "b"}, 1), {"has no tensor named b", "--tensors"});
}

TEST_CASE("the export of every type has the bits that llama.cpp decodes") {
    if (skip_without(shared_path("data/golden"))) {
        return;
    }
    int types = 0;
    for (const auto& entry : std::filesystem::directory_iterator(shared_path("data/golden"))) {
        if (const std::filesystem::path path = entry.path().filename(); path.extension() == ".blocks") {
            const TensorType& type = type_named(path.stem().string());
            const std::string blocks = golden(path);
            const std::string floats = golden(path.stem().string() + ".f32");
            const Inspector inspector(gguf_of({{"a", {floats.size() / 4}, static_cast<int>(type.id), blocks}}));
            CAPTURE(type.name);
            CHECK((inspector.exported("a") == floats));
            ++types;
        }
    }
    CHECK(types >= 29);
}

TEST_CASE("an export has NumPy's header and order of dimensions, and keeps wide numbers exact") {
    const std::string wide = bytes_of<std::int64_t>({1, 2, 3, 4, 5, (1LL << 60) + 1});
    const Inspector inspector(gguf_of({{"a", {3, 2}, 27, wide}}));
    CHECK(inspector.exported("a") == wide);
    std::string header("\x93NUMPY\x01\x00\x76\x00", 10);
    header += fmt::format("{:117}\n", "{'descr': '<i8', 'fortran_order': False, 'shape': (2, 3, ), }");
    CHECK(read_file(inspector / "exported.npy") == header + wide);
}

TEST_CASE("a block's fields give its weights by the format's rule") {
    if (skip_without(shared_path("data/golden"))) {
        return;
    }
    const Inspector inspector(gguf_of({{"a", {2048}, 12, golden("Q4_K.blocks")}}));
    const Json block = inspector.json({"tensor", "m.gguf", "a", "--block", "2"})["block"];
    const auto field = [&](const char* name) { return reals_of(block[name]); };
    const std::string floats = golden("Q4_K.f32");
    std::string_view expected = std::string_view(floats).substr(2 * 256 * sizeof(float));
    for (int i = 0; i < 256; ++i) {
        const double step = field("scale").at(0) * field("group_scales").at(i / 32);
        const double offset = field("offset").at(0) * field("group_offsets").at(i / 32);
        REQUIRE(std::abs(step * field("codes").at(i) - offset - gguf::take<float>(expected)) <=
                1e-6 * (15 * std::abs(step) + std::abs(offset)));
    }
}

}  // namespace
}  // namespace quantlane::test
