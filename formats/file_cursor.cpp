#include "formats/file_cursor.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "formats/error.h"

namespace quantlane {
namespace {

constexpr std::uint64_t read_ahead = 64 << 10;

}  // namespace

FileCursor::FileCursor(const InputFile& file, std::uint64_t limit) : file_(&file), limit_(limit) {}

void FileCursor::require(std::uint64_t count, std::uint64_t item_bytes) const {
    if (count > (std::numeric_limits<std::uint64_t>::max() - position_) / item_bytes) {
        fail(fmt::format("claims {} elements, but the file has {} bytes", count, file_->size()));
    }
    const std::uint64_t end = position_ + count * item_bytes;
    if (end > file_->size()) {
        fail_truncated(*file_, part_, end);
    }
    if (end > limit_) {
        fail(fmt::format("reaches byte {}, past the limit of {} MiB", end, limit_ >> 20));
    }
}

void FileCursor::refill(std::uint64_t bytes) {
    require(bytes, 1);
    buffer_.resize(std::max(bytes, std::min(read_ahead, std::min(file_->size(), limit_) - position_)));
    file_->read(position_, std::as_writable_bytes(std::span(buffer_)));
    unread_ = {buffer_.data(), buffer_.size()};
}

void FileCursor::fail(std::string_view cause) const {
    fail_damaged(*file_, fmt::format("{}: {}", part_, cause));
}

void fail_damaged(const InputFile& file, std::string_view cause) {
    throw Error(file.path().string(), cause, "the file is damaged or was written wrongly; download or create it again");
}

void fail_truncated(const InputFile& file, std::string_view what, std::uint64_t needed) {
    throw Error(file.path().string(),
                fmt::format("truncated: the file has {} bytes, but {} needs at least {}", file.size(), what, needed),
                "download or copy the file again");
}

}  // namespace quantlane
