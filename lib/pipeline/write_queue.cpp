#include "lib/pipeline/write_queue.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "formats/io/joined_writes.h"

namespace quantlane {
namespace {

// It needs the target's turn.
void deliver_to(Target& target, std::span<Delivery> deliveries) {
    std::uint64_t position = deliveries.front().position;
    for (Delivery& delivery : deliveries) {
        position = std::min(position, delivery.position);
        std::erase_if(delivery.places, [&](const Place& place) {
            if (place.target == &target) {
                target.outcome().attempt(delivery.position, [&] {
                    target.write(place.tensor, delivery.first_weight, delivery.bytes);
                    target.count(place.tensor, delivery.first_weight, delivery.tally);
                });
            }
            return place.target == &target;
        });
    }
    target.outcome().attempt(position, [&] { target.flush_writes(); });
}

}  // namespace

void deliver(std::span<Delivery> deliveries, bool wait) {
    for (; !deliveries.empty(); deliveries = deliveries.subspan(1)) {
        const std::vector<Place>& places = deliveries.front().places;
        for (std::size_t busy = 0; busy < places.size();) {
            Target& target = *places[busy].target;
            const std::unique_lock turn =
                wait ? std::unique_lock(target.turn()) : std::unique_lock(target.turn(), std::try_to_lock);
            if (turn) {
                deliver_to(target, deliveries);
            } else {
                ++busy;
            }
        }
    }
}

std::span<std::byte> WriteQueue::prepare(std::size_t size) {
    prepared_short_ = size <= JoinedWrites::longest_short_write;
    Shelf& shelf = prepared_short_ ? short_ : long_;
    return shelf.buffers[shelf.waiting].resize(size);
}

void WriteQueue::push(Delivery delivery) {
    Shelf& shelf = prepared_short_ ? short_ : long_;
    delivery.bytes = shelf.buffers[shelf.waiting].bytes();
    shelf.deliveries[shelf.waiting++] = std::move(delivery);
    // The end of a turn may have to wake another thread, which costs a good part of one slab's write.
    if (long_.waiting >= long_.buffers.size() / 2 && !prepared_short_) {
        short_.write(/*wait=*/false);
        long_.write(/*wait=*/false);
    }
    if (shelf.waiting == shelf.buffers.size()) {
        shelf.write(/*wait=*/true);
    }
}

void WriteQueue::flush() {
    short_.write(/*wait=*/true);
    long_.write(/*wait=*/true);
}

void WriteQueue::Shelf::write(bool wait) {
    deliver(std::span(deliveries).first(waiting), wait);
    const std::size_t tried = std::exchange(waiting, 0);
    for (std::size_t i = 0; i < tried; ++i) {
        if (!deliveries[i].places.empty()) {
            std::swap(deliveries[i], deliveries[waiting]);
            std::swap(buffers[i], buffers[waiting++]);
        }
    }
}

}  // namespace quantlane
