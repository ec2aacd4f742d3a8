#include "lib/pipeline/write_queue.h"

#include <mutex>
#include <utility>

namespace quantlane {

void Delivery::deliver(std::span<const std::byte> bytes, bool wait) {
    std::erase_if(places, [&](const Place& place) {
        Target& target = *place.target;
        const std::unique_lock turn =
            wait ? std::unique_lock(target.turn()) : std::unique_lock(target.turn(), std::try_to_lock);
        if (turn) {
            target.outcome().attempt(position, [&] {
                target.write(place.tensor, first_weight, bytes);
                target.count(place.tensor, first_weight, tally);
            });
        }
        return turn.owns_lock();
    });
}

void WriteQueue::push(Delivery delivery) {
    entries_[waiting_++].delivery = std::move(delivery);
    write_waiting(/*wait=*/false);
    if (waiting_ == entries_.size()) {
        flush();
    }
}

void WriteQueue::write_waiting(bool wait) {
    std::size_t left = 0;
    for (Entry& entry : std::span(entries_).first(waiting_)) {
        entry.delivery.deliver(entry.buffer.bytes(), wait);
        if (!entry.delivery.places.empty()) {
            std::swap(entry, entries_[left++]);
        }
    }
    waiting_ = left;
}

}  // namespace quantlane
