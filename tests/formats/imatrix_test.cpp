#include "formats/imatrix.h"

#include <limits>

#include "tests/support/models.h"
#include "tests/support/refusal.h"

namespace quantlane::test {
namespace {

TEST_CASE("both imatrix formats are known by content and give the same values", "[imatrix]") {
    const TempFolder folder;
    const Importances written = make_importances(make_model({.experts = 2}));
    write_imatrix(folder / "imatrix.txt", written, GENERATE(ImatrixFormat::gguf, ImatrixFormat::legacy), "wiki.txt");
    const Imatrix imatrix = read_imatrix(folder / "imatrix.txt");
    CHECK(Importances(imatrix.entries.begin(), imatrix.entries.end()) == written);
    CHECK(imatrix.datasets == std::vector<std::string>{"wiki.txt"});
    CHECK(imatrix.chunk_count == 4);
}

TEST_CASE("a value that is not finite or is negative is refused by entry", "[imatrix][hard-case]") {
    const TempFolder folder;
    const float bad = GENERATE(std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity(), -1.0F);
    Importances importances = make_importances(make_model());
    importances.at("blk.1.ffn_up.weight")[511] = bad;
    write_imatrix(folder / "imatrix", importances, GENERATE(ImatrixFormat::gguf, ImatrixFormat::legacy));
    check_refused([&] { read_imatrix(folder / "imatrix"); }, {"entry blk.1.ffn_up.weight", "value 511"});
}

TEST_CASE("each expert has its own count, and an unused one gets 1", "[imatrix]") {
    const TempFolder folder;
    Model file;
    file.add("w.in_sum2", {2, 3}).add("w.counts", {1, 3}).add("other", {4}, "I32");
    file.values = {{"w.in_sum2", {2, 4, 0, 0, 30, 50}}, {"w.counts", {2, 0, 10}}};
    const auto read = [&] {
        file.write(folder / "imatrix");
        return read_imatrix(folder / "imatrix");
    };
    CHECK(read().entries.at("w") == std::vector<float>{1, 2, 1, 1, 3, 5});

    SECTION("a negative count") {
        file.values["w.counts"][1] = -1;
        check_refused(read, {"entry w", "count 1"});
    }
    SECTION("counts that do not divide the sums") {
        file.tensor("w.counts").shape = {1, 4};
        file.values["w.counts"].push_back(1);
        check_refused(read, {"6 sums for 4 counts"});
    }
    SECTION("sums that are not F32") {
        file.tensor("w.in_sum2").type = file.tensor("other").type;
        check_refused(read, {"w.in_sum2 is I32"});
    }
    SECTION("a tensor without its partner") {
        const std::string lost = GENERATE("w.in_sum2", "w.counts");
        file.tensor(lost).name = "renamed";
        check_refused(read, {"lacks its tensor " + lost});
    }
}

TEST_CASE("a legacy imatrix may end before its trailer, but nowhere else", "[imatrix]") {
    const TempFolder folder;
    write_imatrix(folder / "whole", {{"a", {1, 2}}, {"b", {3}}}, ImatrixFormat::legacy, "text");
    const std::string bytes = read_file(folder / "whole");
    for (std::size_t size = 4; size < bytes.size(); ++size) {
        CAPTURE(size);
        write_file(folder / "cut", bytes.substr(0, size));
        if (size == bytes.size() - 12) {
            CHECK(read_imatrix(folder / "cut").entries.size() == 2);
        } else {
            check_refused([&] { read_imatrix(folder / "cut"); }, {"truncated"});
        }
    }
}

TEST_CASE("a model, calibration text or an empty file is not an imatrix", "[imatrix]") {
    const TempFolder folder;
    make_model().write_sparse(folder / "model");
    write_file(folder / "words", "Once upon a time");
    write_file(folder / "nothing", "");
    check_refused([&] { read_imatrix(folder / "model"); }, {"not an imatrix", "GGUF"});
    check_refused([&] { read_imatrix(folder / "words"); }, {"not an imatrix", "looks like text"});
    check_refused([&] { read_imatrix(folder / "nothing"); }, {"not an imatrix", "empty"});
}

}  // namespace
}  // namespace quantlane::test
