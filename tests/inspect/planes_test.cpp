// TQ{K}P in `check` and `tensor`, on blocks that are packed here from the specification.
#include <fmt/format.h>

#include <array>
#include <random>

#include "formats/gguf/keys.h"
#include "tests/inspect/inspector.h"
#include "tests/support/catch.h"

namespace quantlane::test {
namespace {

struct PlanesVariant {
    std::string suffix;
    int size;
    std::array<int, 4> ids;
};

// Seeded trits and group scales. The scale of plane k is 2^-k.
struct PackedPlanes {
    std::string bytes;
    std::vector<float> weights;
    std::vector<double> trits;
    std::vector<double> group_scales;

    PackedPlanes(int planes, int size, bool has_group_scales, std::mt19937& random)
        : bytes(planes * size / 4, '\0'), weights(size) {
        std::string scales;
        for (int k = 0; k < planes; ++k) {
            const std::uint64_t field = std::uint64_t{random()} << 16 ^ random();
            for (int i = 0; i < size; ++i) {
                const auto code = static_cast<int>(random() % 3);
                char& byte = bytes[k * size / 4 + (size >= 128 ? 32 * (i / 128) + i % 32 : i / 4)];
                byte = static_cast<char>(byte | code << 2 * (size >= 128 ? i / 32 % 4 : i % 4));
                const int multiple = has_group_scales ? static_cast<int>(field >> 6 * (i / 32) & 63) : 1;
                weights[i] += static_cast<float>(multiple * (code - 1)) / static_cast<float>(1 << k);
                trits.push_back(code - 1);
                if (has_group_scales && i % 32 == 0) {
                    group_scales.push_back(multiple);
                }
            }
            bytes += bytes_of<std::uint64_t>({field}).substr(0, has_group_scales ? 6 : 0);
            gguf::append(scales, static_cast<std::uint16_t>((15 - k) << 10));
        }
        bytes += scales;
    }
};

TEST_CASE("all twenty TQ{K}P variants are checked and shown, with or without our key") {
    const int planes = GENERATE(1, 2, 3, 4);
    const PlanesVariant variant =
        GENERATE(PlanesVariant{"", 256, {44, 42, 43, 45}}, PlanesVariant{"_G32", 32, {46, 49, 52, 55}},
                 PlanesVariant{"_G64", 64, {47, 50, 53, 56}}, PlanesVariant{"_G128", 128, {48, 51, 54, 57}},
                 PlanesVariant{"_Q4K6", 256, {1058, 1059, 1060, 1061}});
    const std::string name = fmt::format("TQ{}P{}", planes, variant.suffix);
    const bool has_group_scales = variant.suffix == "_Q4K6";
    CAPTURE(name);

    std::mt19937 random(planes);
    std::vector<PackedPlanes> blocks;
    StoredTensor sound{"sound", {256, 8}, variant.ids.at(planes - 1), ""};
    std::vector<double> weights;
    while (weights.size() < 2048) {
        sound.bytes += blocks.emplace_back(planes, variant.size, has_group_scales, random).bytes;
        weights.insert(weights.end(), blocks.back().weights.begin(), blocks.back().weights.end());
    }
    const std::size_t block_bytes = blocks[0].bytes.size();
    std::vector<StoredTensor> tensors(4, sound);
    tensors[1].name = "code";
    tensors[1].bytes[5 * block_bytes + planes * variant.size / 4 - 1] = '\xc0';  // The last trit of the last plane.
    tensors[2].name = "scale";
    tensors[2].bytes[7 * block_bytes - 1] = '\x7e';
    tensors[3].name = "dead.weight";
    for (std::size_t end = block_bytes; end <= sound.bytes.size(); end += block_bytes) {
        tensors[3].bytes.replace(end - 2L * planes, 2L * planes, 2L * planes, '\0');
    }

    Metadata keyed;
    keyed.set(keys::tqp_version, std::uint32_t{1});
    for (const Metadata& metadata : {Metadata(), keyed}) {
        const Inspector inspector(gguf_of(tensors, metadata));
        CHECK(inspector.findings(1) ==
              Words{"fault illegal_code code 5", "fault not_finite scale 6", "fault dead dead.weight"});

        const Json report = inspector.json({"tensor", "m.gguf", "sound", "--block", "3", "--values", "0-2047"});
        CHECK(report["type"].text() == name);
        CHECK(reals_of(report["block"]["trits"]) == blocks[3].trits);
        CHECK(reals_of(report["block"]["group_scales"]) == blocks[3].group_scales);
        CHECK(reals_of(report["block"]["scales"]).at(planes - 1) == 2.0 / (1 << planes));
        std::vector<double> shown;
        for (const Json& chosen : report["values"]) {
            shown.push_back(chosen["value"].real());
        }
        CHECK((shown == weights));
    }
}

TEST_CASE("a TQ{K}P model passes the check, which says that stock llama.cpp cannot load it") {
    const std::string preset = GENERATE("TQ3P", "TQ2P_G64", "TQ4P_Q4K6");
    const Inspector inspector;
    sound_model().write(inspector / "in.gguf");
    inspector.run_program("quantize", {"in.gguf", "-o", "m.gguf", "--type", preset});
    check_contains(inspector.text({"check", "m.gguf"}), {"it lacks " + preset, "0 faults, 0 warnings"});
    // No fork has our ids for _Q4K6.
    CHECK(inspector.verdicts().size() == (preset.ends_with("Q4K6") ? 1 : 2));
}

}  // namespace
}  // namespace quantlane::test
