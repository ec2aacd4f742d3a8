#pragma once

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
    std::span<const std::byte> bytes{};
};

// Without `wait`, leaves out the files that another thread is writing to. A failed write fails its output alone.
void deliver(std::span<Delivery> deliveries, bool wait);

// One thread's finished slabs on their way to the files. The kernel lets one thread write to a file at a time and
// makes the others spin, so a thread that finds a file's turn taken keeps its slabs and encodes some more. It also
// keeps slabs until they are worth a turn.
class WriteQueue {
public:
    // Fill this, then call push().
    std::span<std::byte> prepare(std::size_t size);
    void push(Delivery delivery);

    // Waits for the turns and writes what is left.
    void flush();

private:
    // Those that wait come first. A buffer keeps its largest size, so short slabs have a shelf of their own.
    struct Shelf {
        explicit Shelf(std::size_t room) : deliveries(room), buffers(room) {}
        void write(bool wait);

        std::vector<Delivery> deliveries;
        std::vector<Buffer> buffers;
        std::size_t waiting = 0;
    };

    Shelf short_{64};
    Shelf long_{8};
    bool prepared_short_ = false;
};

}  // namespace quantlane
