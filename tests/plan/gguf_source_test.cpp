#include "lib/source/gguf_source.h"

#include "formats/gguf/keys.h"
#include "tests/support/models.h"
#include "tests/support/refusal.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("any shard gives the unsplit model", "[source][hard-case]") {
    const TempFolder folder;
    Model model = make_model();
    const auto shards = model.write_shards(folder / "model", {0, 10, 11});
    const GgufSource source(shards[GENERATE(0, 2)]);

    CHECK(source.path() == shards[0]);
    CHECK(source.files() == shards);
    CHECK(source.metadata() == model.metadata);
    REQUIRE(source.tensors().size() == model.tensors.size());
    for (std::size_t i = 0; i < model.tensors.size(); ++i) {
        const std::vector<float>& weights = model.weights(source.tensors()[i].name);
        std::vector<float> tail(weights.size() - 3);
        source.read(i, 3 * sizeof(float), std::as_writable_bytes(std::span(tail)));
        CHECK(tail == std::vector(weights.begin() + 3, weights.end()));
    }
}

TEST_CASE("the stale split keys of a merged file mean nothing", "[source]") {
    const TempFolder folder;
    Model model = make_model();
    model.metadata.set(keys::split_index, std::uint16_t{0});
    model.metadata.set(keys::split_count, static_cast<std::uint16_t>(GENERATE(0, 1)));
    model.metadata.set(keys::split_tensor_count, std::int32_t{21});
    model.write_sparse(folder / "merged.gguf");
    CHECK(GgufSource(folder / "merged.gguf").metadata() == make_model().metadata);
}

TEST_CASE("a missing, repeated or foreign shard is refused by name", "[source][hard-case]") {
    const TempFolder folder;
    const auto shards = make_model().write_shards(folder / "model", {0, 10, 11});
    const auto open = [&] { return GgufSource(shards[0]).files(); };
    const std::string last = shards[2].string();
    fs::rename(last, folder / "renamed.gguf");

    SECTION("missing") {
        check_refused(open, {last, "shard 3 of 3 is missing"});
    }
    SECTION("renamed") {
        check_refused([&] { return GgufSource(folder / "renamed.gguf").files(); }, {"renamed.gguf", "-00003-of-00003"});
    }
    SECTION("repeated") {
        fs::copy_file(shards[1], last);
        check_refused(open, {last, "is shard 2 of 3"});
    }
    SECTION("from another model") {
        fs::copy_file(make_model({.blocks = 3}).write_shards(folder / "other", {0, 10, 20})[2], last);
        check_refused(open, {last, "another model"});
    }
    SECTION("from a split that starts it earlier") {
        fs::copy_file(make_model().write_shards(folder / "other", {0, 9, 12})[2], last);
        check_refused(open, {last, "repeats tensor"});
    }
    SECTION("from a split that starts it later") {
        fs::copy_file(make_model().write_shards(folder / "other", {0, 11, 10})[2], last);
        check_refused(open, {"hold 20 tensors", "has 21"});
    }
    SECTION("not a shard") {
        make_model().write_sparse(last);
        check_refused(open, {last, "is not a shard"});
    }
}

}  // namespace
}  // namespace quantlane::test
