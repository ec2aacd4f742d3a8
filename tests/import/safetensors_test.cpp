#include "formats/safetensors.h"

#include "formats/json.h"
#include "tests/import/imported.h"

namespace quantlane::test {
namespace {

std::vector<SafetensorsEntry> read_bytes(const std::string& bytes) {
    const TempFolder folder;
    write_file(folder / "x.safetensors", bytes);
    return read_safetensors(InputFile(folder / "x.safetensors"));
}

std::string entry(const std::string& dtype, const std::string& shape, const std::string& offsets) {
    return json_object({{"dtype", json_string(dtype)}, {"shape", shape}, {"data_offsets", offsets}});
}

std::string valid_header() {
    return json_object({
        {"__metadata__", R"({"format": "pt"})"},
        {"empty", entry("F32", "[0, 5]", "[12, 12]")},
        {"matrix", entry("BF16", "[2, 3]", "[0, 12]")},
        {"nibbles", entry("F4", "[6]", "[20, 23]")},
        {"scalar", entry("F64", "[]", "[12, 20]")},
    });
}

TEST_CASE("a safetensors header gives its tensors in data order, with offsets in the file") {
    const std::string header = valid_header() + "   ";
    const std::vector<SafetensorsEntry> entries = read_bytes(safetensors_file(header, std::string(23, 'x')));
    REQUIRE(entries.size() == 4);
    CHECK(entries[0].name == "matrix");
    CHECK(entries[0].dtype == "BF16");
    CHECK(entries[0].shape == std::vector<std::uint64_t>{2, 3});
    CHECK(entries[1].bytes == 0);
    CHECK(entries[2].shape.empty());
    CHECK(entries[3].offset == 8 + header.size() + 20);
    CHECK(entries[3].bytes == 3);
}

TEST_CASE("every truncation of a safetensors file is refused") {
    const std::string file = safetensors_file(valid_header(), std::string(23, 'x'));
    for (std::size_t size = 0; size < file.size(); ++size) {
        CAPTURE(size);
        check_error([&] { read_bytes(file.substr(0, size)); }, {"x.safetensors", size < 8 ? "not a" : "truncated"});
    }
}

TEST_CASE("a safetensors header that does not describe its data exactly is refused") {
    const std::string first = entry("F32", "[1]", "[0, 4]");
    const auto check = [&](const std::string& second, const std::string& phrase, const std::string& name = "b") {
        const std::string header = "{\"a\": " + first + ", \"" + name + "\": " + second + "}";
        check_error([&] { read_bytes(safetensors_file(header, "12345678")); }, {"x.safetensors", phrase});
    };
    check(entry("F32", "[1]", "[4, 8]"), "listed twice", "a");
    check(entry("F32", "[1]", "[2, 6]"), "overlap");
    check(entry("F16", "[1]", "[6, 8]"), "gap");
    check(entry("F16", "[1]", "[4, 6]"), "2 bytes follow");
    check(entry("F32", "[2]", "[4, 8]"), "take 8 bytes");
    check(entry("F32", "[1]", "[8, 4]"), "data_offsets");
    check(entry("F32", "[1]", "[4]"), "data_offsets");
    check(entry("F32", "[-1]", "[4, 8]"), "whole number");
    check(entry("F32", "[4294967296, 4294967296]", "[4, 4]"), "overflows");
    check(entry("F32", "1", "[4, 8]"), "no list named shape");
    check(entry("F4", "[9]", "[4, 8]"), "36 bits");
    check(entry("F33", "[1]", "[4, 8]"), "unknown dtype F33");
    check(first + ",", "malformed");
}

TEST_CASE("a claimed header length is not trusted") {
    check_error([] { read_bytes(std::string("\0\0\0\0\0\0\0\x10{}", 10)); }, {"at most 100000000 bytes"});
    check_error([] { read_bytes(std::string("\0\0\0\x05\0\0\0\0{}", 10)); }, {"truncated"});
}

TEST_CASE("JSON values are found past nested ones, and faults name the file and the key") {
    const Json json = Json::parse(R"({"a": [{"b": 1}, [2], "x"], "b": -2, "c": null, "d": 1, "d": 7})", "f.json");
    CHECK(json["b"].real() == -2);
    CHECK(json["d"].count() == 7);
    CHECK(json["c"].otherwise(json["d"]).count() == 7);
    CHECK_FALSE(json["a"]["b"]["c"]);
    std::string keys;
    for (const Json& element : json["a"]) {
        keys += element.key();
    }
    CHECK(keys == "aaa");
    check_error([&] { return json["b"].count(); }, {"f.json", "\"b\" must be a whole number"});
    check_error([&] { return json["z"].text(); }, {"f.json", "\"z\" is missing"});
}

TEST_CASE("indented JSON reads as any other, and a fault is placed by its byte in the file") {
    CHECK(Json::parse("{\r\n\t \"a\":\n  \n\"  b \"\n}\n ", "f.json")["a"].text() == "  b ");
    check_error([] { Json::parse("{\n    \"a\":\n\n  ?}", "f.json"); }, {"at byte 15"});
    check_error([] { Json::parse("{\"a\": \"b\n  c\"}", "f.json"); }, {"at byte 9"});
    check_error([] { Json::parse("{\"a\": 1\n  2}", "f.json"); }, {"at byte 11"});
}

TEST_CASE("JSON may nest as deep as its limit") {
    const std::string text = "{\"a\": " + std::string(255, '[') + std::string(255, ']') + ", \"b\": true}";
    CHECK(Json::parse(text, "f.json")["b"].flag());
}

}  // namespace
}  // namespace quantlane::test
