// Both formats, and what is done with one that was read: merging and writing.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "formats/imatrix.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/targets.h"
#include "tests/support/models.h"

namespace quantlane::fuzz {
namespace {

void expect_usable(const Imatrix& imatrix) {
    for (const auto& [name, values] : imatrix.entries) {
        const std::vector<float>& counts = imatrix.counts.at(name);
        expect(!values.empty() && !counts.empty() && values.size() % counts.size() == 0, "each expert has a row");
        expect(std::ranges::all_of(values, [](float x) { return std::isfinite(x) && x >= 0; }),
               "importances are finite and not negative");
    }
}

const Imatrix& sample_imatrix() {
    static const Imatrix sample{.path = "sample",
                                .entries = {{"a", {1, 2, 3, 4}}, {"experts", {0.5F, 0, 1, 1, 8, 9}}},
                                .datasets = {"text"},
                                .chunk_count = 3,
                                .counts = {{"a", {512}}, {"experts", {7, 0, 100}}}};
    return sample;
}

void run_imatrix(std::string_view input) {
    Imatrix imatrix = read_imatrix(as_file(input));
    expect_usable(imatrix);
    std::ignore = describe_unreached_experts(imatrix);
    Imatrix both = sample_imatrix();
    merge_imatrix(both, imatrix);
    merge_imatrix(imatrix, both);
    expect_usable(imatrix);
    expect(read_imatrix(as_file(imatrix_as_gguf(imatrix))).counts == imatrix.counts, "the writer keeps the counts");
}

std::vector<std::string> imatrix_seeds() {
    const std::filesystem::path legacy = as_file("");
    test::write_imatrix(legacy, {{"a", {4, 3, 2, 1}}, {"experts", {1, 2, 3, 4, 5, 6}}}, test::ImatrixFormat::legacy);
    return {test::read_file(legacy), imatrix_as_gguf(sample_imatrix())};
}

}  // namespace

const Target imatrix_target{"imatrix", run_imatrix, imatrix_seeds};

}  // namespace quantlane::fuzz
