#include "formats/io/input_file.h"

#include "tests/support/models.h"
#include "tests/support/refusal.h"

namespace quantlane::test {
namespace {

TEST_CASE("a file that shrinks while it is open gives an error", "[input-file]") {
    const TempFolder folder;
    write_file(folder / "file", "0123456789");
    const InputFile file(folder / "file");
    std::string text(4, ' ');
    const auto read = [&] { file.read(5, std::as_writable_bytes(std::span(text))); };

    read();
    CHECK(text == "5678");
    std::filesystem::resize_file(folder / "file", 7);
    check_refused(read, {"ends before byte 8", "had 10 bytes"});
}

TEST_CASE("what is not a file is refused", "[input-file]") {
    const TempFolder folder;
    check_refused([&] { return InputFile(folder / "absent"); }, {"absent", "No such file"});
    check_refused([&] { return InputFile(folder.path()); }, {"is a folder"});
}

TEST_CASE("links lead to the same file, and copies do not", "[input-file]") {
    const TempFolder folder;
    write_file(folder / "file", "x");
    write_file(folder / "copy", "x");
    std::filesystem::create_symlink(folder / "file", folder / "soft");
    std::filesystem::create_hard_link(folder / "file", folder / "hard");
    CHECK(same_file(folder / "soft", folder / "hard"));
    CHECK(!same_file(folder / "file", folder / "copy"));
    CHECK(!same_file(folder / "absent", folder / "absent"));
}

}  // namespace
}  // namespace quantlane::test
