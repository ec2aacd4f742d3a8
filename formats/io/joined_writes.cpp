#include "formats/io/joined_writes.h"

namespace quantlane {

void JoinedWrites::write(std::uint64_t offset, std::span<const std::byte> bytes, std::uint64_t padding) {
    const bool is_short = bytes.size() + padding <= longest_short_write;
    if (!is_short || offset != offset_ + held_.size() + padding_ || held_.size() >= enough_bytes) {
        flush();
        offset_ = offset;
    }
    if (!is_short) {
        writer_(offset, bytes);
        return;
    }
    held_.resize(held_.size() + std::exchange(padding_, padding));
    held_.insert(held_.end(), bytes.begin(), bytes.end());
}

// The buffer is given up, because a run may have thousands of files, and a write that fails is not tried again.
void JoinedWrites::flush() {
    padding_ = 0;
    if (!held_.empty()) {
        writer_(offset_, std::exchange(held_, {}));
    }
}

}  // namespace quantlane
