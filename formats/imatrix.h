#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace quantlane {

// An importance matrix: the mean squared activation of each input column of each weight tensor.
struct Imatrix {
    std::filesystem::path path;

    // By tensor name: a row length of values for each expert in turn, all finite and at least zero.
    // An expert that calibration never used has 1.0 throughout.
    std::map<std::string, std::vector<float>, std::less<>> entries;

    std::vector<std::string> datasets;  // The calibration files, as recorded.
    std::uint32_t chunk_count = 0;      // 0 if not recorded.
    std::uint32_t chunk_size = 512;     // The usual one if not recorded.

    // By tensor name: how many tokens each expert's means stem from. A legacy file has one count for all experts.
    std::map<std::string, std::vector<float>, std::less<>> counts{};
};

// Reads the GGUF format or the legacy one, whichever the content is.
Imatrix read_imatrix(const std::filesystem::path& path);

// The bytes of a file in the GGUF format. Every entry has its counts, here and below.
std::string imatrix_as_gguf(const Imatrix& imatrix);

// Gives `sum` the means over the tokens of both. Entries of one name and two lengths are an Error.
void merge_imatrix(Imatrix& sum, const Imatrix& more);

// Turns an entry's sums of squares into its values.
void divide_by_counts(std::span<float> sums, std::span<const float> counts);

// A notice, or nothing if every expert has seen a token.
std::string describe_unreached_experts(const Imatrix& imatrix);

}  // namespace quantlane
