#include "formats/file_cursor.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace quantlane {
namespace {

constexpr std::uint64_t read_ahead = 64 << 10;
constexpr std::uint64_t first_read = 4 << 10;

}  // namespace

FileCursor::FileCursor(const InputFile& file, std::uint64_t limit)
    : file_(&file), name_(file.path().string()), size_(file.size()), limit_(limit) {}

FileCursor::FileCursor(const InputStream& stream, std::uint64_t limit)
    : stream_(&stream), name_(stream.name()), limit_(limit) {}

void FileCursor::require(std::uint64_t count, std::uint64_t item_bytes) const {
    if (count > (std::numeric_limits<std::uint64_t>::max() - position_) / item_bytes) {
        fail(fmt::format("claims {} elements, more than any file holds", count));
    }
    const std::uint64_t end = position_ + count * item_bytes;
    if (size_ && end > *size_) {
        throw truncated(name_, *size_, part_, end);
    }
    if (end > limit_) {
        fail(fmt::format("reaches byte {}, past the limit of {} MiB", end, limit_ >> 20));
    }
}

void FileCursor::refill(std::uint64_t bytes) {
    if (stream_ != nullptr) {
        refill_from_stream(bytes);
        return;
    }
    buffer_.resize(std::min(std::max(bytes, std::min(read_ahead, position_ + first_read)),
                            std::min(file_->size(), limit_) - position_));
    file_->read(position_, std::as_writable_bytes(std::span(buffer_)));
    unread_ = {buffer_.data(), buffer_.size()};
}

// It never waits for more than `bytes`: the rest of a download may be slow to come.
void FileCursor::refill_from_stream(std::uint64_t bytes) {
    std::size_t filled = unread_.size();
    if (filled > 0) {
        std::memmove(buffer_.data(), unread_.data(), filled);
    }
    while (filled < std::min(bytes, limit_ - position_) && !size_) {
        buffer_.resize(std::min(filled + read_ahead, limit_ - position_));
        const std::size_t count = stream_->read_some(std::span(buffer_).subspan(filled));
        filled += count;
        if (count == 0) {
            size_ = position_ + filled;
        }
    }
    unread_ = {buffer_.data(), filled};
}

Error FileCursor::fault(std::string_view cause) const {
    return damaged(name_, fmt::format("{}: {}", part_, cause));
}

Error damaged(std::string_view file, std::string_view cause) {
    return {file, cause, "the file is damaged or was written wrongly; download or create it again"};
}

Error truncated(std::string_view file, std::uint64_t size, std::string_view what, std::uint64_t needed) {
    return {file, fmt::format("truncated: the file has {} bytes, but {} needs at least {}", size, what, needed),
            "download or copy the file again"};
}

void fail_damaged(const InputFile& file, std::string_view cause) {
    throw damaged(file.path().string(), cause);
}

void fail_truncated(const InputFile& file, std::string_view what, std::uint64_t needed) {
    throw truncated(file.path().string(), file.size(), what, needed);
}

}  // namespace quantlane
