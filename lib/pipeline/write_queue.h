#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/pipeline/buffer.h"
#include "lib/pipeline/work.h"

namespace quantlane {

// Encoded weights, and the places that they have yet to reach.
struct Delivery {
    std::vector<Place> places;
    std::uint64_t first_weight = 0;
    std::uint64_t position = 0;
    Tally tally;

    // Without `wait`, leaves out the files that another thread is writing to. A failed write fails its output alone.
    void deliver(std::span<const std::byte> bytes, bool wait);
};

// One thread's finished slabs on their way to the files. The kernel lets one thread write to a file at a time and
// makes the others spin, so a thread that finds a file's turn taken keeps its slabs and encodes some more.
class WriteQueue {
public:
    // Fill this, then call push().
    std::span<std::byte> prepare(std::size_t size) { return entries_[waiting_].buffer.resize(size); }
    void push(Delivery delivery);

    // Waits for the turns and writes what is left.
    void flush() { write_waiting(/*wait=*/true); }

private:
    struct Entry {
        Delivery delivery;
        Buffer buffer;
    };

    void write_waiting(bool wait);

    std::array<Entry, 8> entries_;
    std::size_t waiting_ = 0;
};

}  // namespace quantlane
