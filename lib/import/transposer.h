#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "lib/import/stored_tensor.h"

namespace quantlane::checkpoint {

// Reads stored matrices as if they were transposed, on many threads at once.
//
// A few rows of the result are a few columns of the file, which would take one tiny read for each stored row. So the
// matrix is read in wide bands of columns. The threads that need a band share it and the work of reading it.
class Transposer {
public:
    static constexpr std::size_t default_band_bytes = 10U << 20U;

    // A band has room for at least one column of any matrix.
    explicit Transposer(std::size_t band_bytes = default_band_bytes) : band_bytes_(band_bytes) {}

    // `offset` counts bytes of the transposed matrix, whose values have 2 or 4 bytes. `matrix` outlives this object.
    void read(const StoredTensor& matrix, std::uint64_t offset, std::span<std::byte> bytes);

private:
    class Band;
    struct FreeBand {
        void operator()(std::byte* buffer) const;
    };

    std::shared_ptr<std::byte[]> take_buffer();
    std::shared_ptr<Band> band_with(const StoredTensor& matrix, std::uint64_t column);

    std::size_t band_bytes_;
    std::mutex spare_mutex_;
    std::vector<std::unique_ptr<std::byte[], FreeBand>> spare_;
    std::mutex mutex_;
    std::vector<std::shared_ptr<Band>> recent_;  // The oldest first.
};

}  // namespace quantlane::checkpoint
