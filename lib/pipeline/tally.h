#pragma once

#include <cstdint>

namespace quantlane {

// What writing or verifying some slabs of one tensor showed.
struct Tally {
    std::uint64_t weights = 0;
    std::uint64_t source_hash = 0;
    std::uint64_t hash = 0;
    double squared_error = 0;
    double squared_source = 0;

    [[nodiscard]] Tally with_error(const auto& measured) const {
        return {weights, source_hash, hash, measured.squared_error, measured.squared_source};
    }

    void add(const Tally& other) {
        weights += other.weights;
        source_hash += other.source_hash;
        hash += other.hash;
        squared_error += other.squared_error;
        squared_source += other.squared_source;
    }
};

}  // namespace quantlane
