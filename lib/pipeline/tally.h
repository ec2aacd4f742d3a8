#pragma once

#include <cstdint>

namespace quantlane {

// What writing some slabs of one tensor showed.
struct Tally {
    double squared_error = 0;
    double squared_source = 0;
    std::uint64_t hash = 0;

    void add(const Tally& other) {
        squared_error += other.squared_error;
        squared_source += other.squared_source;
        hash += other.hash;
    }
};

}  // namespace quantlane
