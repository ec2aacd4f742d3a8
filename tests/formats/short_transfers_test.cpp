#include <string>

#include "formats/io/joined_writes.h"
#include "formats/io/read_ahead.h"
#include "quantizers/random.h"
#include "tests/support/models.h"
#include "tests/support/refusal.h"

namespace quantlane::test {
namespace {

std::string noise_of(std::size_t size, Random& random) {
    std::string bytes(size, '\0');
    std::ranges::generate(bytes, [&] { return static_cast<char>(1 + random.bits() % 255); });
    return bytes;
}

// Mostly short, and now and then too long to join.
std::size_t transfer_size(Random& random) {
    return random.bits() % (random.bits() % 16 == 0 ? 20'000 : 3000);
}

TEST_CASE("reading ahead gives the bytes of plain reads, in any order and from any file", "[input-file]") {
    const TempFolder folder;
    Random random(1);
    const std::array contents{noise_of(300'000, random), noise_of(300'000, random)};
    write_file(folder / "a", contents[0]);
    write_file(folder / "b", contents[1]);
    const std::array files{InputFile(folder / "a"), InputFile(folder / "b")};

    ReadAhead ahead;
    std::size_t file = 0;
    std::size_t offset = 0;
    for (int i = 0; i < 3000; ++i) {
        file ^= random.bits() % 20 == 0 ? 1 : 0;
        offset = (random.bits() % 30 == 0 ? random.bits() : offset + random.bits() % 32) % contents[file].size();
        const std::string expected = contents[file].substr(offset, transfer_size(random));
        std::string found(expected.size(), '\0');
        ahead.read(files[file], offset, std::as_writable_bytes(std::span(found)));
        REQUIRE((found == expected));
        offset += found.size();
    }

    const auto read_past_the_end = [&] {
        std::array<std::byte, 100> bytes{};
        for (std::size_t first = 299'050; first < 300'000; first += bytes.size()) {
            ahead.read(files[0], first, bytes);
        }
    };
    check_refused(read_past_the_end, {"ends before byte 300001"});
}

TEST_CASE("joined writes change nothing but their own bytes and padding", "[output-file]") {
    Random random(2);
    std::string file(1 << 20, '?');
    std::string expected = file;
    int calls = 0;
    JoinedWrites writes([&](std::uint64_t offset, std::span<const std::byte> bytes) {
        std::ranges::copy(bytes, std::as_writable_bytes(std::span(file)).subspan(offset).begin());
        ++calls;
    });
    int pieces = 0;
    for (std::size_t offset = 0; offset + 30'000 < file.size(); ++pieces) {
        const std::string bytes = noise_of(transfer_size(random), random);
        const std::size_t padding = random.bits() % 32;
        file.replace(offset + bytes.size(), padding, padding, '\0');
        expected.replace(offset, bytes.size() + padding, bytes + std::string(padding, '\0'));
        writes.write(offset, std::as_bytes(std::span(bytes)), padding);
        offset += bytes.size() + padding + (random.bits() % 20 == 0 ? 1 : 0);
    }
    writes.flush();
    CHECK((file == expected));
    CHECK(calls < pieces / 4);
}

}  // namespace
}  // namespace quantlane::test
