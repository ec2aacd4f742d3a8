#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/io/input_file.h"

namespace quantlane {

// Reads a file's fields in order, through a buffer. No claimed length is trusted before the file is known to hold it.
class FileCursor {
public:
    // No more than `limit` bytes are ever read.
    FileCursor(const InputFile& file, std::uint64_t limit);

    [[nodiscard]] std::uint64_t position() const { return position_; }
    [[nodiscard]] bool at_end() const { return position_ == file_->size(); }

    // Names what is being read, for messages.
    void enter(std::string part) { part_ = std::move(part); }

    // An Error unless `count` items of `item_bytes` each can follow.
    void require(std::uint64_t count, std::uint64_t item_bytes) const;

    // The view lasts until the next read.
    std::string_view take(std::uint64_t bytes) {
        if (bytes > unread_.size()) {
            refill(bytes);
        }
        const std::string_view taken(unread_.data(), bytes);
        unread_.remove_prefix(bytes);
        position_ += bytes;
        return taken;
    }

    template <class Number>
    Number take() {
        Number value;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }

    [[noreturn]] void fail(std::string_view cause) const;

private:
    void refill(std::uint64_t bytes);

    const InputFile* file_;
    std::uint64_t limit_;
    std::uint64_t position_ = 0;
    std::vector<char> buffer_;
    std::string_view unread_;
    std::string part_ = "the header";
};

[[noreturn]] void fail_damaged(const InputFile& file, std::string_view cause);

// `what` needs the file to have `needed` bytes, and it has fewer.
[[noreturn]] void fail_truncated(const InputFile& file, std::string_view what, std::uint64_t needed);

}  // namespace quantlane
