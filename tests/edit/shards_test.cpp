// Splitting and merging with gguf-edit.
#include <fmt/format.h>

#include <random>

#include "formats/json.h"
#include "tests/support/catch.h"
#include "tests/support/contents.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;

Words files_reported(const ProcessResult& result) {
    Words paths;
    for (const Json& file : Json::parse(result.out, "report")["files"]) {
        paths.emplace_back(file["path"].text());
    }
    return paths;
}

TEST_CASE("shards keep their limits, and merge to the very file that was split", "[edit]") {
    const int seed = GENERATE(range(0, 8));
    std::mt19937 random(seed);
    Model model;
    model.metadata.set("general.name", "Acorn");
    if (seed % 2 == 1) {
        model.metadata.set("general.alignment", std::uint32_t{8} << (random() % 5));
    }
    constexpr std::array types{"F32", "F16", "Q4_K", "IQ2_XS", "Q8_0", "I8"};
    for (int i = 0; i < 12; ++i) {
        model.add(fmt::format("t{}", random()), {256, random() % 9, 1}, types.at(random() % types.size()));
    }
    const std::uint64_t most_bytes = 9000 + random() % 9000;
    const std::size_t most_tensors = 1 + random() % 6;
    CAPTURE(seed, most_bytes, most_tensors);

    const Workspace folder("gguf-edit", model);
    const Words shards =
        files_reported(folder.succeeds({"in.gguf", "-o", "part", "--split-max-size", fmt::format("{}B", most_bytes),
                                        "--split-max-tensors", std::to_string(most_tensors), "--json"}));
    REQUIRE(shards.size() > 1);
    for (const std::string& shard : shards) {
        CHECK(fs::file_size(folder / shard) <= most_bytes);
        CHECK(folder.header(shard).tensors.size() <= most_tensors);
    }
    folder.succeeds({shards.at(random() % shards.size()), "--merge", "-o", "out.gguf"});
    CHECK((read_file(folder / "out.gguf") == read_file(folder / "in.gguf")));
}

TEST_CASE("three shards, the first without tensors, merge to the unsplit file", "[edit][hard-case]") {
    const Model model = make_model();
    const Workspace folder("gguf-edit", model);
    const auto shards = model.write_shards(folder / "part", {0, 5, model.tensors.size() - 5});
    folder.succeeds({shards[0], "--merge", "-o", "out.gguf"});
    CHECK((read_file(folder / "out.gguf") == read_file(folder / "in.gguf")));
}

TEST_CASE("an edit of a split model keeps its cuts, and in place touches only the first shard", "[edit]") {
    const Model model = make_model();
    const Workspace folder("gguf-edit", model);
    const auto shards = model.write_shards(folder / "part", {0, 5, model.tensors.size() - 5});
    CHECK(files_reported(folder.succeeds({shards[2], "-i", "--set", "general.name=B", "--json"})) == Words{shards[0]});

    const Words copies =
        files_reported(folder.succeeds({shards[0], "-o", "new.gguf", "--set", "general.url=C", "--json"}));
    REQUIRE(copies.size() == 3);
    CHECK(copies[1] == "new-00002-of-00003.gguf");
    CHECK(folder.header(copies[1]).tensors.size() == 5);
    CHECK(folder.header(copies[0]).metadata.get<std::string>("general.name") == "B");
    CHECK((tensors_of(folder / copies[0]) == tensors_of(folder / "in.gguf")));

    folder.refuses({shards[0], "-o", "part.gguf", "--set", "general.url=C"}, {"same file"});
    folder.refuses({shards[0], "-o", shards[1], "--merge"}, {"same file"});
}

TEST_CASE("a missing, repeated or foreign shard stops a merge", "[edit][hard-case]") {
    const Model model = make_model();
    const Workspace folder("gguf-edit");
    const auto shards = model.write_shards(folder / "part", {3, 5, model.tensors.size() - 8});
    fs::remove(shards[1]);
    SECTION("missing") {}
    SECTION("repeated") {
        fs::copy_file(shards[2], shards[1]);
    }
    SECTION("from another model") {
        const Model other = make_model({.blocks = 3});
        fs::rename(other.write_shards(folder / "other", {3, 5, other.tensors.size() - 8})[1], shards[1]);
    }
    folder.refuses({shards[0], "--merge", "-o", "out.gguf"}, {shards[1].filename()});
}

TEST_CASE("no shard is written unless all can be", "[edit]") {
    const Workspace folder("gguf-edit", make_model());
    folder.refuses({"in.gguf", "-o", "part", "--split-max-size", "10K"}, {"alone takes", "raise the limit"});
    fs::create_directory(folder / "part-00002-of-00002.gguf");
    folder.refuses({"in.gguf", "-o", "part", "--split-max-tensors", "20"}, {"part-00002-of-00002.gguf", "folder"});
    folder.refuses_usage({"in.gguf", "-o", "part", "--split-max-size", "much"}, {"--split-max-size"});
    folder.refuses_usage({"in.gguf", "-o", "part", "--split-max-tensors", "0"}, {"--split-max-tensors"});
}

TEST_CASE("TQ2P stays TQ2P, and Q2_0 stays Q2_0, in every shard", "[edit][hard-case]") {
    const std::string type = GENERATE("TQ2P", "Q2_0");
    Model model;
    model.add("a", {512, 8}, type).add("b", {512, 8}, type);
    const Workspace folder("gguf-edit", model);
    folder.succeeds({"in.gguf", "-o", "part", "--split-max-tensors", "1"});
    CHECK(folder.header("part-00002-of-00002.gguf").tensors.at(0).type->name == type);
    CHECK((tensors_of(folder / "part-00001-of-00002.gguf") == tensors_of(folder / "in.gguf")));
}

}  // namespace
}  // namespace quantlane::test
