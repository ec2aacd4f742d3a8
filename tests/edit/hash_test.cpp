#include <fmt/format.h>

#include "formats/json.h"
#include "lib/common/text.h"
#include "lib/hash/tensor_digests.h"
#include "lib/import/folder.h"
#include "tests/support/catch.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

// What llama-gguf-hash --all --uuid prints for tensors that hold "abc" and "def".
constexpr std::string_view abc_manifest = R"(xxh64     44bc2cf5ad770999  v.gguf:a
sha1      a9993e364706816aba3e25717850c26c9cd0d89d  v.gguf:a
sha256    ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  v.gguf:a
xxh64     b935de3fdb53d5a8  v.gguf:b
sha1      589c22335a381f122d129225f5c0ba3056ed5811  v.gguf:b
sha256    cb8379ac2098aa165029e3938a51da0bcecfc008fd6795f401178647f96c5b34  v.gguf:b
xxh64     fa8afd82c423144d  v.gguf
sha1      1f8ac10f23c5b5bc1167bda84b833e5c057a77d2  v.gguf
sha256    bef57ec7f53a6d40beb640a780a639c83bc29ac8a9816f1fc6c5c6dcd93c4721  v.gguf
uuid      917d1240-9602-52f7-9d5b-1bfeb1bd1e82  v.gguf
)";

// Two tensors of three bytes, each padded to 32.
void write_texts(const std::filesystem::path& path, std::string_view second, const std::string& second_name = "b") {
    Model().add("a", {3}, "I8").add(second_name, {3}, "I8").write(path);
    std::string bytes = read_file(path);
    write_file(path, bytes.replace(bytes.size() - 64, 3, "abc").replace(bytes.size() - 32, 3, second));
}

TEST_CASE("the manifest is that of llama-gguf-hash", "[hash]") {
    const Workspace folder("gguf-inspect");
    write_texts(folder / "v.gguf", "def");
    CHECK(folder.succeeds({"hash", "v.gguf", "--all", "--uuid"}).out == abc_manifest);
    CHECK(folder.succeeds({"hash", "v.gguf", "--no-layer"}).out == "xxh64     fa8afd82c423144d  v.gguf\n");
    const Json report = Json::parse(folder.succeeds({"hash", "v.gguf", "--json"}).out, "report");
    CHECK((*report["digests"].begin())["tensor"].text() == "a");
    CHECK((*report["digests"].begin())["digest"].text() == "44bc2cf5ad770999");
}

TEST_CASE("digests do not depend on how the work is cut", "[hash]") {
    const TempFolder folder;
    Model model = make_model({.blocks = 1, .rows = 2});
    model.add("empty", {0}).add("large", {256, 700}, "Q8_0").write(folder / "in.gguf");
    const auto digests = [&](std::uint64_t chunk_bytes) {
        const std::set kinds{DigestKind::xxh64, DigestKind::sha1};
        Words all;
        for (const DigestLine& line : digest_tensors(folder / "in.gguf", {kinds, kinds, chunk_bytes})) {
            all.push_back(line.digest);
        }
        return all;
    };
    CHECK(digests(GENERATE(64, 5001, 150'000)) == digests(1 << 30));
}

TEST_CASE("a check passes with a manifest from Windows or from another folder", "[hash]") {
    const Workspace folder("gguf-inspect");
    write_texts(folder / "v.gguf", "def");
    using checkpoint::replace_all;
    std::string utf16 = "\xff\xfe";
    for (const char letter : abc_manifest) {
        utf16 += {letter, '\0'};
    }
    write_file(folder / "sums", GENERATE_COPY(std::string(abc_manifest), utf16, replace_all(abc_manifest, "\n", "\r"),
                                              "\xef\xbb\xbf\r\n" + replace_all(abc_manifest, "\n", "\r\n\r\n"),
                                              replace_all(replace_all(abc_manifest, "bc2cf", "BC2CF"), "sha", "SHA"),
                                              replace_all(abc_manifest, "v.gguf", R"(C:\My models\v.gguf)")));
    check_contains(folder.succeeds({"hash", "./v.gguf", "--check", "sums"}).out, {"10 digests checked, 0 failed"});
    check_contains(folder.succeeds({"hash", "v.gguf", "--check", "sums", "--uuid"}).out,
                   {"1 digest checked, 0 failed"});
}

TEST_CASE("a check fails on a changed, absent or unlisted tensor, and names it", "[hash]") {
    const Workspace folder("gguf-inspect");
    write_file(folder / "sums", abc_manifest);
    const auto fails_with = [&](const Words& parts) {
        const ProcessResult result = folder.start({"hash", "v.gguf", "--check", "sums"}).wait();
        CHECK(result.status == 1);
        check_contains(result.out, parts);
    };
    write_texts(folder / "v.gguf", "deg");
    fails_with({"v.gguf:a  -  Ok", "v.gguf:b  -  Mismatch", "v.gguf  -  Mismatch", "7 failed"});
    write_texts(folder / "v.gguf", "def", "c");
    fails_with({"v.gguf:b  -  Not in the file", "3 failed"});
    write_file(folder / "sums", split(abc_manifest, '\n')[0]);
    fails_with({"v.gguf:c  -  Not in the manifest", "1 failed"});

    write_file(folder / "sums", "");
    folder.refuses({"hash", "v.gguf", "--check", "sums"}, {"no line for v.gguf"});
    write_file(folder / "sums", "\nmd5 00 v.gguf\n");
    folder.refuses({"hash", "v.gguf", "--check", "sums"}, {"sums", "line 2"});
    folder.refuses({"hash", "v.gguf", "--check", "v.gguf"}, {"line 1"});
}

TEST_CASE("a tensor's name cannot forge a line of the manifest or steer the terminal", "[hash]") {
    const Workspace folder("gguf-inspect");
    write_texts(folder / "v.gguf", "def", "b\x1b[2J\nxxh64 0 v.gguf ");
    const std::string manifest = folder.succeeds({"hash", "v.gguf"}).out;
    CHECK(std::ranges::count(manifest, '\n') == 3);
    CHECK(manifest.find('\x1b') == std::string::npos);
    write_file(folder / "sums", manifest);
    check_contains(folder.succeeds({"hash", "v.gguf", "--check", "sums"}).out, {"3 digests checked, 0 failed"});
}

}  // namespace
}  // namespace quantlane::test
