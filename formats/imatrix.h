#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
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
};

// Reads the GGUF format or the legacy one, whichever the content is.
Imatrix read_imatrix(const std::filesystem::path& path);

}  // namespace quantlane
