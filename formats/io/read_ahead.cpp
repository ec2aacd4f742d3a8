#include "formats/io/read_ahead.h"

#include <algorithm>

namespace quantlane {
namespace {

constexpr std::uint64_t longest_short_read = 8 << 10;
constexpr std::uint64_t bytes_ahead = 64 << 10;
constexpr int telling_streak = 3;  // A norm and its bias are no reason to read on.

}  // namespace

void ReadAhead::read(const InputFile& file, std::uint64_t offset, std::span<std::byte> bytes) {
    const std::uint64_t end = offset + bytes.size();
    const bool follows = offset >= last_end_ && offset - last_end_ <= longest_short_read;
    streak_ = follows && bytes.size() <= longest_short_read ? std::min(streak_ + 1, telling_streak) : 0;
    last_end_ = end;
    if (&file != held_file_ || offset < held_offset_ || end > held_offset_ + held_.size()) {
        if (streak_ < telling_streak || end > file.size()) {
            file.read(offset, bytes);
            return;
        }
        held_file_ = nullptr;  // In case the read fails.
        held_.resize(std::min(bytes_ahead, file.size() - offset));
        file.read(offset, held_);
        held_file_ = &file;
        held_offset_ = offset;
    }
    std::ranges::copy(std::span(held_).subspan(offset - held_offset_, bytes.size()), bytes.begin());
}

}  // namespace quantlane
