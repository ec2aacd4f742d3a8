#include "lib/pipeline/write_queue.h"

namespace quantlane {

std::span<std::byte> WriteQueue::prepare(std::uint64_t offset, std::size_t size) {
    Entry& entry = entries_[waiting_];
    entry.offset = offset;
    return entry.buffer.resize(size);
}

void WriteQueue::push() {
    if (++waiting_ == entries_.size()) {
        flush();
    } else if (const std::unique_lock lock(*turn_, std::try_to_lock); lock) {
        write_all();
    }
}

void WriteQueue::flush() {
    const std::scoped_lock lock(*turn_);
    write_all();
}

void WriteQueue::write_all() {
    for (Entry& entry : std::span(entries_).first(waiting_)) {
        file_->write(entry.offset, entry.buffer.bytes());
    }
    waiting_ = 0;
}

}  // namespace quantlane
