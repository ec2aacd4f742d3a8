#include <fmt/format.h>
#include <quantlane.h>

#include <fstream>

#include "formats/registry.h"
#include "tests/capi/c_type.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

template <class Value>
std::string quoted_hex(const std::vector<Value>& values) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(values.data());
    return fmt::format(R"("{:02x}")", fmt::join(bytes, bytes + values.size() * sizeof(Value), ""));
}

TEST_CASE("under Node, the WebAssembly build encodes, decodes and multiplies to the native bits") {
    const std::filesystem::path root = QUANTLANE_SOURCE_DIR;
    const std::filesystem::path module = root / "build-wasm/bin/quantlane.wasm";  // From scripts/wasm.
    if (skip_without(module)) {
        return;
    }
    constexpr std::size_t length = 512;
    const std::vector<float> values = make_weights(Shape::uneven_groups, length, 5);
    std::vector<std::string> vectors;
    std::string expected;
    const auto add = [&](std::string_view call, std::string_view types, std::string_view arguments,
                         std::string_view result) {
        vectors.push_back(
            fmt::format(R"({{"name": "{0} {1}", "call": "quantlane_{0}", "args": [{2}], "expected": {3}}})", call,
                        types, arguments, result));
        expected += fmt::format("{} {} agrees\n", call, types);
    };
    const auto blocks_of = [&](const TensorType& type) {
        std::vector<std::byte> blocks(type.bytes_for(length), std::byte{0x21});  // If the type is only decoded.
        if (quantlane_encode(c_type(type), values.data(), 1, length, nullptr, blocks.data()) != QUANTLANE_OK) {
            REQUIRE_FALSE(can_encode(type));
        }
        return blocks;
    };

    for (const TensorType& type : tensor_types) {
        const std::vector<std::byte> blocks = blocks_of(type);
        const std::string stored = fmt::format("{}, {}", c_type(type), quoted_hex(blocks));
        if (can_encode(type) || type.name == "Q8_K") {
            add("encode", type.name, fmt::format("{}, {}, 1, {}, 0, null", c_type(type), quoted_hex(values), length),
                quoted_hex(blocks));
        }
        add("decode", type.name, fmt::format("{}, {}, null", stored, length), quoted_hex(decoded(type, blocks)));
        for (const TensorType& other : {type_named("Q8_K"), type_named("Q8_0")}) {
            if (type.planes > 0) {
                const std::vector<std::byte> activations = blocks_of(other);
                std::vector<float> dot(1);
                REQUIRE(quantlane_dot(type.id, blocks.data(), other.id, activations.data(), length, dot.data()) == 0);
                add("dot", fmt::format("{} {}", type.name, other.name),
                    fmt::format("{}, {}, {}, {}, null", stored, other.id, quoted_hex(activations), length),
                    quoted_hex(dot));
            }
        }
    }
    const TempFolder folder;
    std::ofstream(folder / "vectors.json") << fmt::format("[{}]", fmt::join(vectors, ",\n"));
    const ProcessResult result = run({"node", root / "tests/capi/wasm_test.mjs", module, folder / "vectors.json"});
    CAPTURE(result.err);
    CHECK(result.out == expected + "the type is unknown\n");
}

}  // namespace
}  // namespace quantlane::test
