#include <cmath>

#include "lib/plan/plan.h"
#include "lib/source/gguf_source.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"

namespace quantlane::test {
namespace {

constexpr std::size_t width = 256;

// A vector that starts with these values and goes on with ones.
std::vector<float> starting(std::vector<float> values) {
    values.resize(width, 1);
    return values;
}

Model normed_model() {
    Model model;
    for (const char* matrix : {"token_embd", "blk.0.attn_q", "blk.0.ffn_up", "blk.0.ffn_down", "blk.1.ffn_up"}) {
        model.add(std::string(matrix) + ".weight", {width, 4});
    }
    for (const auto& [name, values] : std::map<std::string, std::vector<float>>{
             {"output_norm.weight", {3, 2, 1}},
             {"blk.0.attn_norm.weight", {-3, 0.5F}},
             {"blk.0.ffn_norm.weight", {7}},
             {"blk.1.ffn_norm.weight", {2, 0, 0x1p-20F}},
         }) {
        model.add(name, {width}).weights(name) = starting(values);
    }
    return model;
}

std::vector<float> estimate_for(const Model& model, std::string_view name, const Imatrix* imatrix = nullptr) {
    const TempFolder folder;
    model.write(folder / "in.gguf");
    const GgufSource source(folder / "in.gguf");
    for (const PlannedTensor& tensor : make_plan(source, preset_named("Q4_K_M"), {.imatrix = imatrix}).tensors) {
        if (tensor.output.name == name && tensor.estimated_importance) {
            return *tensor.estimated_importance;
        }
    }
    return {};
}

TEST_CASE("without an imatrix, a matrix takes its importance from the norm before it") {
    Model model = normed_model();
    CHECK(estimate_for(model, "token_embd.weight") == starting({9, 4}));
    CHECK(estimate_for(model, "blk.0.attn_q.weight") == starting({3, 0.5F}));
    CHECK(estimate_for(model, "blk.0.ffn_up.weight") == starting({7}));
    CHECK(estimate_for(model, "blk.0.ffn_down.weight").empty());

    SECTION("a bias adds its square") {
        model.add("output_norm.bias", {width}).weights("output_norm.bias") = std::vector<float>(width);
        model.weights("output_norm.bias")[0] = -4;
        CHECK(estimate_for(model, "token_embd.weight") == starting({25, 4}));
    }
    SECTION("an embedding that is not the head has no norm before it") {
        model.add("output.weight", {width, 4});
        CHECK(estimate_for(model, "output.weight") == starting({9, 4}));
        CHECK(estimate_for(model, "token_embd.weight").empty());
    }
    SECTION("a norm that is damaged, or of another length, is not used") {
        model.weights("output_norm.weight")[5] = NAN;
        model.tensor("blk.0.attn_q.weight").shape = {2 * width, 4};
        CHECK(estimate_for(model, "token_embd.weight").empty());
        CHECK(estimate_for(model, "blk.0.attn_q.weight").empty());
    }
}

TEST_CASE("an imatrix replaces the estimates, and its last feed-forward entry sharpens the head's") {
    Imatrix imatrix;
    imatrix.entries = {{"blk.0.ffn_up.weight", starting({100})}, {"blk.1.ffn_up.weight", starting({20, 5, 1})}};
    CHECK(estimate_for(normed_model(), "blk.0.ffn_up.weight", &imatrix).empty());
    // 9 * 20 / 2^2; a zero gain tells nothing; a tiny one is bounded by the width.
    CHECK(estimate_for(normed_model(), "token_embd.weight", &imatrix) == starting({45, 4, width}));

    imatrix.entries["token_embd.weight"] = starting({});
    CHECK(estimate_for(normed_model(), "token_embd.weight", &imatrix).empty());
}

}  // namespace
}  // namespace quantlane::test
