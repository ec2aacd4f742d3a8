#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "formats/gguf/keys.h"
#include "formats/gguf/reader.h"
#include "formats/gguf/writer.h"
#include "formats/registry.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"
#include "tests/support/raw_file.h"
#include "tests/support/refusal.h"

namespace quantlane::test {
namespace {

using namespace std::string_literals;

GgufHeader parse(std::string_view bytes) {
    const TempFolder folder;
    write_file(folder / "model.gguf", bytes);
    return read_gguf(InputFile(folder / "model.gguf"));
}

void check_file_refused(const RawFile& file, std::string_view cause) {
    check_refused([&] { parse(file.bytes); }, {"model.gguf", cause});
}

std::string serialise(GgufHeader header) {
    const GgufLayout layout = lay_out_gguf(header.metadata, header.tensors);
    std::string bytes(reinterpret_cast<const char*>(layout.header.data()), layout.header.size());
    bytes.resize(layout.file_bytes);
    return bytes;
}

TEST_CASE("every version and value type is read, and written back as version 3", "[gguf]") {
    const std::uint32_t version = GENERATE(1, 2, 3);
    const std::string bytes = file_with_everything(version).bytes;
    const GgufHeader header = parse(bytes);
    const Metadata& metadata = header.metadata;

    CHECK(header.version == version);
    CHECK(metadata.get<std::uint8_t>("u8") == 200);
    CHECK(metadata.get<std::int8_t>("i8") == -2);
    CHECK(metadata.get<std::uint16_t>("u16") == 60000);
    CHECK(metadata.get<std::int16_t>("i16") == -3);
    CHECK(metadata.get<std::uint32_t>("u32") == 4000000000U);
    CHECK(metadata.get<std::int32_t>("i32") == -4);
    CHECK(metadata.get<std::uint64_t>("u64") == 1ULL << 63);
    CHECK(metadata.get<std::int64_t>("i64") == -5);
    CHECK(metadata.get<float>("f32") == 1.5F);
    CHECK(metadata.get<double>("f64") == 2.5);
    CHECK(metadata.get<bool>("bool") == true);
    CHECK(metadata.get<std::string>("string") == "a\0\xff"s);
    CHECK(metadata.get_array<std::string>("words") == std::vector<std::string>{"", "two"});
    CHECK(metadata.get_array<std::int32_t>("numbers") == std::vector{7, 9});

    CHECK(!metadata.get<std::int32_t>("u32"));
    CHECK(!metadata.get_array<float>("numbers"));
    CHECK(metadata.get_count("u16") == 60000U);
    CHECK(metadata.get_count("numbers") == 7U);
    for (const char* key : {"i8", "f32", "none", "nested", "absent"}) {
        CHECK(!metadata.get_count(key));
    }

    REQUIRE(header.tensors.size() == 2);
    CHECK(header.tensors[0].type->name == "Q8_0");
    CHECK(header.tensors[0].bytes() == 68);
    CHECK(header.tensors[1].offset == bytes.size() - 32);
    CHECK(serialise(header) == file_with_everything(3).bytes);
}

TEST_CASE("setting a key keeps its place, and a new key goes last", "[gguf]") {
    Metadata metadata;
    metadata.set("a", 1.0F);
    metadata.set("b", true);
    metadata.set("c", true);
    metadata.set("a", "text");
    metadata.erase("b");
    metadata.set_array("b", std::vector{true, false});
    RawFile expected(0, 3);
    expected.text("a").u32(8).text("text").text("c").u32(7).number(1, 1).text("b").u32(9).u32(7).size(2).number(1, 2);
    CHECK(serialise({3, metadata, {}}) == expected.data(0).bytes);
}

TEST_CASE("every truncation of a valid file is refused with its size", "[gguf][hard-case][row-20]") {
    const std::string bytes = file_with_everything(GENERATE(1, 3)).bytes;
    for (std::size_t size = 1; size < bytes.size(); ++size) {
        check_refused([&] { parse(bytes.substr(0, size)); }, {"model.gguf", "truncated", fmt::format("has {} ", size)});
    }
    check_refused([&] { parse(bytes.substr(0, bytes.size() - 1)); }, {fmt::format("at least {}", bytes.size())});
}

TEST_CASE("a file with changed bytes is refused, or is sound", "[gguf]") {
    const std::string valid = file_with_everything(3).bytes;
    std::mt19937 random(1);
    int accepted = 0;
    for (int trial = 0; trial < 2000; ++trial) {
        std::string bytes = valid;
        for (int change = 0; change <= trial % 3; ++change) {
            const std::size_t place = random() % (bytes.size() - 128);
            bytes[place] = static_cast<char>(random() % (trial % 2 == 0 ? 256 : 48));
        }
        CAPTURE(trial);
        GgufHeader header;
        try {
            header = parse(bytes);
        } catch (const Error&) {
            continue;
        }
        ++accepted;
        for (const TensorInfo& tensor : header.tensors) {
            REQUIRE(tensor.offset + tensor.bytes() <= bytes.size());
        }
        REQUIRE(parse(serialise(header)).metadata == header.metadata);
    }
    CHECK(accepted > 100);
}

TEST_CASE("a file that is not GGUF is told by what it looks like", "[gguf][hard-case]") {
    const std::vector<std::pair<std::string, std::string>> files{
        {"", "an empty file"},
        {"\xef\xbb\xbf\r\n<!DOCTYPE html><html>", "a web page"},
        {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull"},
        {R"({"error": "not found"})", "JSON"},
        {R"({"a": 1,{")", "JSON"},
        {"Entry not found", "text"},
        {"\x10\0\0\0\0\0\0\0{\"a\":{}}"s, "safetensors"},
        {"PK\x03\x04....", "zip"},
        {"tjgg\x03\0\0\0"s, "older than GGUF"},
        {std::string(1000, '\0'), "zeros"},
        {"\x01\x02\x03\x04\x05", "binary"},
    };
    for (const auto& file : files) {
        check_refused([&] { parse(file.first); }, {"model.gguf", "not a GGUF file", file.second});
    }
    check_file_refused(RawFile(0, 0, 0x03000000), "big-endian");
    check_file_refused(RawFile(0, 0, 4), "version 4");
    check_file_refused(RawFile(0, 0, 0), "version 0");
}

TEST_CASE("a small file with a huge claim is refused", "[gguf][hard-case]") {
    const std::uint64_t huge = GENERATE(1ULL << 60, 1ULL << 61, ~0ULL);
    const auto key = [] { return RawFile(0, 1).text("key"); };
    for (RawFile file :
         {RawFile(huge, 0), RawFile(0, huge), RawFile(0, 1).size(huge), key().u32(8).size(huge),
          key().u32(9).u32(0).size(huge), key().u32(9).u32(10).size(huge), key().u32(9).u32(8).size(huge),
          key().u32(9).u32(9).size(huge), RawFile(1, 0).tensor("a", {huge, 16}, 0, 0),
          RawFile(1, 0).tensor("a", {0, huge, huge}, 0, 0), RawFile(1, 0).tensor("a", {8}, 0, huge)}) {
        file.bytes.resize(200);
        check_refused([&] { parse(file.bytes); }, {"model.gguf"});
    }
}

TEST_CASE("the writer makes no header that the reader would refuse", "[gguf]") {
    Metadata metadata;
    std::vector<TensorInfo> tensors;
    const TensorInfo tensor{"a", {1}, &type_named("F32")};
    SECTION("too large") {
        metadata.set("key", std::string(64 << 20, 'a'));
    }
    SECTION("a long key") {
        metadata.set(std::string(1 << 16, 'a'), true);
    }
    SECTION("too many keys") {
        metadata = Metadata(std::vector<MetadataEntry>((1 << 14) + 1));
    }
    SECTION("a long name") {
        tensors.emplace_back(tensor).name.resize(1 << 16);
    }
    SECTION("long names in all") {
        tensors.resize(257, {std::string(65535, 'a'), {1}, tensor.type});
    }
    SECTION("too many tensors") {
        tensors.resize((1 << 17) + 1, tensor);
    }
    check_refused([&] { lay_out_gguf(metadata, tensors); }, {"the output", "above the limit"});
}

TEST_CASE("a header past the size limit is refused even if the file holds it", "[gguf]") {
    const TempFolder folder;
    write_file(folder / "model.gguf", RawFile(0, 1).text("key").u32(8).size(1ULL << 30).bytes);
    std::filesystem::resize_file(folder / "model.gguf", 1ULL << 31);
    check_refused([&] { read_gguf(InputFile(folder / "model.gguf")); }, {"key", "limit of 64 MiB"});
}

TEST_CASE("an inconsistent header is refused with its cause", "[gguf]") {
    check_file_refused(RawFile(0, 2).text("k").u32(4).u32(1).text("k").u32(4).u32(1), "k occurs twice");
    check_file_refused(RawFile(0, 1).text("").u32(4).u32(1), "is empty");
    check_file_refused(RawFile(0, 1).text("\x1b[2J").u32(13).u32(1), "\\x1b[2J: unknown value type 13");
    check_file_refused(RawFile(0, 1).text(keys::alignment).u32(4).u32(0), "general.alignment is 0");
    check_file_refused(RawFile(0, 1).text(keys::alignment).u32(5).u32(32), "general.alignment is not");
    check_file_refused(RawFile(2, 0).tensor("a", {8}, 0, 0).tensor("a", {8}, 0, 32).data(64), "a occurs twice");
    check_file_refused(RawFile(2, 0).tensor("a", {16}, 0, 0).tensor("b", {8}, 0, 32).data(64), "a needs 64 bytes");
    check_file_refused(RawFile(1, 0).tensor("a", {8}, 0, 4).data(64), "offset 4");
    check_file_refused(RawFile(1, 0).tensor("a", {16, 2}, 8, 0).data(64), "rows hold 16");
    check_file_refused(RawFile(1, 0).tensor("a", {8}, 200, 0).data(64), "tensor a: type id 200 is unknown");
    check_file_refused(RawFile(1, 0).tensor("a", std::vector<std::uint64_t>(9, 1), 0, 0).data(32), "9 dimensions");

    RawFile deep = RawFile(0, 1).text("k").u32(9);
    for (int level = 0; level < 100; ++level) {
        deep.u32(9).size(1);
    }
    check_file_refused(deep, "levels of arrays");
}

TEST_CASE("irregular but sound files are read", "[gguf]") {
    RawFile file(4, 0);
    file.tensor(std::string(159, 'n'), {1, 2, 1, 2, 1}, 0, 96).tensor("scalar", {}, 0, 0);
    file.tensor("empty", {8, 0}, 0, 0).tensor("", {3}, 24, 32).data(96 + 16);
    const GgufHeader header = parse(file.bytes);
    REQUIRE(header.tensors.size() == 4);
    CHECK(header.tensors[0].shape.size() == 5);
    CHECK(header.tensors[1].weights() == 1);
    CHECK(header.tensors[2].bytes() == 0);
    CHECK(header.tensors[3].bytes() == 3);
}

TEST_CASE("the layout honours any alignment", "[gguf]") {
    const std::uint32_t alignment = GENERATE(1, 8, 24, 64, 4096);
    Model model;
    model.metadata.set(keys::alignment, alignment);
    model.add("a", {32, 3}, "Q4_0").add("b", {5, 1}, "F16").add("c", {7});
    const GgufHeader header = parse(serialise({3, model.metadata, model.tensors}));
    const GgufLayout layout = lay_out_gguf(model.metadata, model.tensors);

    CHECK(header.tensors == model.tensors);
    CHECK(layout.file_bytes % alignment == 0);
    std::uint64_t end = layout.header.size();
    for (const TensorInfo& tensor : model.tensors) {
        CHECK(tensor.offset % alignment == 0);
        CHECK(tensor.offset - end < alignment);
        end = tensor.offset + tensor.bytes();
    }
}

TEST_CASE("a contested type id is settled by the key or by sizes, or is refused", "[gguf][hard-case]") {
    const auto sized = [](int id, std::uint64_t bytes) {
        return RawFile(1, 0).tensor("a", {512, 8}, id, 0).data(bytes);
    };
    const auto type_in = [](const RawFile& file) { return parse(file.bytes).tensors.at(0).type->name; };
    CHECK(type_in(sized(42, 2112)) == "TQ2P");
    CHECK(type_in(sized(42, 1152)) == "Q2_0");
    CHECK(type_in(sized(43, 3168)) == "TQ3P");
    CHECK(type_in(sized(43, 4096)) == "F8_E4M3");
    CHECK(type_in(sized(44, 1056)) == "TQ1P");
    CHECK(type_in(sized(45, 4224)) == "TQ4P");
    check_file_refused(sized(42, 1088), "groups of 128");
    check_file_refused(sized(45, 2048), "TQ3_1S");
    check_file_refused(sized(46, 2560), "TQ4_1S");
    check_file_refused(sized(44, 2048), "ambiguous");
    check_file_refused(RawFile(1, 0).tensor("a", {256, 2}, 42, 0).data(160), "ambiguous");

    const auto pair = [](std::uint64_t first, std::uint64_t second) {
        return RawFile(2, 0).tensor("a", {512, 8}, 42, 0).tensor("b", {512, 8}, 42, first).data(first + second);
    };
    CHECK(type_in(pair(1152, 5000)) == "Q2_0");
    check_file_refused(pair(2112, 1152), "truncated");

    const auto keyed = [](int version, std::uint64_t bytes) {
        return RawFile(1, 1).text(keys::tqp_version).u32(4).u32(version).tensor("a", {512, 8}, 42, 0).data(bytes);
    };
    CHECK(type_in(keyed(1, 5000)) == "TQ2P");
    check_file_refused(keyed(1, 1152), "truncated");
    check_file_refused(keyed(2, 2112), "quantlane.tqp.version");
}

TEST_CASE("a large vocabulary passes through exactly", "[gguf][hard-case]") {
    RawFile file(0, 3);
    for (const auto& [key, count] : {std::pair{"tokens", 260000}, std::pair{"merges", 500000}}) {
        file.text(key).u32(9).u32(8).size(count);
        for (int i = 0; i < count; ++i) {
            file.text(std::to_string(i));
        }
    }
    file.text("template").u32(8).text(std::string(1 << 20, '{')).data(0);
    const GgufHeader header = parse(file.bytes);
    CHECK(header.metadata.get_array<std::string_view>("merges").value().at(499999) == "499999");
    CHECK((serialise(header) == file.bytes));
}

TEST_CASE("llama.cpp's vocabulary files come back byte for byte", "[gguf]") {
    const auto [name, tokens] = GENERATE(table<std::string, std::size_t>({{"gpt-2", 50257},
                                                                          {"starcoder", 49152},
                                                                          {"deepseek-coder", 32256},
                                                                          {"llama-spm", 32000},
                                                                          {"bert-bge", 30522}}));
    const auto path = shared_path("data/vocab/ggml-vocab-" + name + ".gguf");
    if (skip_without(path)) {
        return;
    }
    const GgufHeader header = read_gguf(InputFile(path));
    CHECK(header.metadata.get_array<std::string_view>("tokenizer.ggml.tokens").value().size() == tokens);

    // Some are version 2, and some end without padding.
    std::string expected = read_file(path);
    expected[4] = 3;
    expected.resize((expected.size() + 31) / 32 * 32);
    CHECK((serialise(header) == expected));
}

}  // namespace
}  // namespace quantlane::test
