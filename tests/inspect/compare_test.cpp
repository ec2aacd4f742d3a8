#include <algorithm>
#include <cmath>

#include "formats/registry.h"
#include "tests/inspect/inspector.h"
#include "tests/support/catch.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

Json compared_tensor(const Json& report, std::string_view name) {
    for (const Json& tensor : report["tensors"]) {
        if (tensor["name"].equals(name)) {
            return tensor;
        }
    }
    return {};
}

TEST_CASE("each tensor's error is that of a plain sum, with and without an imatrix") {
    // Rows, experts and the pieces that are read all end in different places.
    const std::vector<std::uint64_t> shape{768, 50, 3};
    const std::vector<float> source = make_weights(Shape::heavy_tails, 768 * 50 * 3, 1);
    const std::vector<float> importance = make_importance(768 * 3, 1, 2);
    const auto [type_a, type_b] = GENERATE(table<const char*, const char*>(
        {{"F32", "Q4_K"}, {"F16", "Q8_0"}, {"BF16", "F16"}, {"Q8_0", "Q6_K"}, {"Q4_0", "F32"}, {"Q5_K", "Q4_0"}}));
    const Inspector inspector;
    const auto write = [&](const char* file, const TensorType& type) {
        const std::vector<std::byte> blocks = encoded(type, slab_of(source));
        write_file(inspector / file, gguf_of({{"w", shape, static_cast<int>(type.id), bytes_of(blocks)}}));
        return decoded(type, blocks);
    };
    const std::vector<float> a = write("a.gguf", type_named(type_a));
    const std::vector<float> b = write("b.gguf", type_named(type_b));
    write_imatrix(inspector / "imatrix", {{"w", importance}}, ImatrixFormat::legacy);

    for (const bool weighted : {false, true}) {
        double error = 0;
        double square = 0;
        float largest = 0;
        for (std::size_t i = 0; i < a.size(); ++i) {
            const double weight = weighted ? importance[i / (768L * 50) * 768 + i % 768] : 1;
            error += weight * (b[i] - a[i]) * (b[i] - a[i]);
            square += weight * a[i] * a[i];
            largest = std::max(largest, std::abs(b[i] - a[i]));
        }
        const Json tensor =
            compared_tensor(inspector.json(weighted ? Words{"compare", "a.gguf", "b.gguf", "--imatrix", "imatrix"}
                                                    : Words{"compare", "a.gguf", "b.gguf"}),
                            "w");
        CAPTURE(type_a, type_b, weighted);
        CHECK(std::abs(tensor["relative_error"].real() * square / error - 1) < 1e-4);
        CHECK(tensor["largest_miss"].real() == largest);
        CHECK(tensor["weighted"].flag() == weighted);
    }
}

TEST_CASE("long values are shown where they first differ") {
    const auto model_with = [](const std::string& word, std::size_t numbers) {
        Metadata metadata;
        metadata.set("text", std::string(100, 'x') + " if " + word + std::string(100, 'y'));
        Words tokens(300, "same");
        tokens[200] = word;
        metadata.set_array("tokens", tokens);
        metadata.set_array("numbers", std::vector<std::int32_t>(numbers, 7));
        return gguf_of({}, metadata);
    };
    const Inspector inspector(model_with("oak", 50));
    write_file(inspector / "b.gguf", model_with("elm", 51));
    check_contains(inspector.text({"compare", "m.gguf", "b.gguf"}),
                   {"xx if oakyy", "xx if elmyy", "(207 bytes, differs at byte 104)",
                    R"([..., "same", "oak", ...] (differs at element 200))", R"([..., "same", "elm", ...])",
                    "[..., 7] (differs at element 50)", "[..., 7, 7] (differs at element 50)"});
}

TEST_CASE("errors hold for weights whose squares no float can hold") {
    const float size = GENERATE(0x1p-100F, 1.0F, 0x1p100F);
    const Inspector inspector(gguf_of({{"w", {8}, 0, bytes_of<float>({3 * size, 0, 0, 0, 0, 0, 0, 4 * size})}}));
    write_file(inspector / "b.gguf", gguf_of({{"w", {8}, 0, bytes_of<float>({3 * size, 0, 0, 0, 0, 0, 0, 5 * size})}}));
    CHECK(inspector.json({"compare", "m.gguf", "b.gguf"})["mean_error"].real() == 0.04);
    check_contains(inspector.text({"compare", "m.gguf", "b.gguf", "--max-error", "0.04"}), {"failed by 0 tensors"});
    check_contains(inspector.text({"compare", "m.gguf", "b.gguf", "--max-error", "0.039"}, 1), {"4.00e-02", "FAILS"});
}

TEST_CASE("one changed weight at the end of a large tensor is measured against all of it") {
    std::vector<std::uint16_t> halves((1 << 20) + 3, 0x3c00);
    const Inspector inspector(gguf_of({{"w", {halves.size()}, 1, bytes_of(halves)}}));
    halves.back() = 0;
    write_file(inspector / "b.gguf", gguf_of({{"w", {halves.size()}, 1, bytes_of(halves)}}));
    CHECK(inspector.json({"compare", "m.gguf", "b.gguf"})["mean_error"].real() == 1.0 / ((1 << 20) + 3));
}

TEST_CASE("differences are listed, and what cannot be measured fails the gate") {
    Model model = sound_model();
    model.metadata.set("gone", true);
    const Inspector inspector(model);
    model.metadata.erase("gone");
    model.metadata.set("llama.context_length", std::uint64_t{512});
    model.tensor("output.weight").name = "head.weight";
    model.tensor("token_embd.weight").shape = {8, 512};
    model.tensor("output_norm.weight").shape = {512, 1};
    model.weights("blk.0.attn_q.weight")[9] = NAN;
    model.write(inspector / "b.gguf");

    check_contains(inspector.text({"compare", "m.gguf", "b.gguf"}),
                   {"u32 512    u64 512", "bool true  absent", "B is 8 x 512", "1 not finite", "2 differences",
                    "18 identical, 1 compared, 1 only in A, 1 only in B, 1 shapes differ"});
    const Json report = inspector.json({"compare", "m.gguf", "b.gguf", "--max-error", "1e9"}, 1);
    CHECK(report["failures"].count() == 4);
    CHECK(compared_tensor(report, "head.weight")["match"].text() == "only in B");
}

TEST_CASE("compare refuses an imatrix of another model") {
    const Inspector inspector(sound_model());
    const Words command{"compare", "m.gguf", "m.gguf", "--imatrix", "imatrix"};
    write_imatrix(inspector / "imatrix", make_importances(make_model({.row_length = 256})));
    check_contains(inspector.text(command, 1), {"has 256 values, but the tensor needs 512"});
    write_imatrix(inspector / "imatrix", {{"other.weight", {1, 2}}}, ImatrixFormat::legacy);
    check_contains(inspector.text(command, 1), {"matches no tensor of m.gguf"});
}

}  // namespace
}  // namespace quantlane::test
