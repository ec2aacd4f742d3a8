#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/error.h"
#include "formats/io/input_file.h"
#include "formats/io/input_stream.h"

namespace quantlane {

// Reads the fields of a file or a pipe in order, through a buffer. A claimed length allocates no more than is there.
class FileCursor {
public:
    // No more than `limit` bytes are ever read.
    FileCursor(const InputFile& file, std::uint64_t limit);
    FileCursor(const InputStream& stream, std::uint64_t limit);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::uint64_t position() const { return position_; }
    [[nodiscard]] bool at_end() const { return position_ == size_; }

    // Names what is being read, for messages.
    void enter(std::string_view part, std::string_view name = {}) { part_.assign(part).append(name); }

    // An Error if `count` items of `item_bytes` each are known not to follow.
    void require(std::uint64_t count, std::uint64_t item_bytes) const;

    // What is buffered of the next bytes: `wanted` at least, unless the input ends. It lasts until the next read.
    std::string_view peek(std::uint64_t wanted = 0) {
        if (wanted > unread_.size()) {
            refill(wanted);
        }
        return unread_;
    }

    // The view lasts until the next read.
    std::string_view take(std::uint64_t bytes) {
        if (bytes > unread_.size()) {
            require(bytes, 1);
            refill(bytes);
            require(bytes, 1);  // A pipe may have ended.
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

    // That the part being read is damaged.
    [[nodiscard]] Error fault(std::string_view cause) const;
    [[noreturn]] void fail(std::string_view cause) const { throw fault(cause); }

private:
    void refill(std::uint64_t bytes);
    void refill_from_stream(std::uint64_t bytes);

    const InputFile* file_ = nullptr;
    const InputStream* stream_ = nullptr;
    std::string name_;
    std::optional<std::uint64_t> size_;  // A pipe's is known once it has ended.
    std::uint64_t limit_;
    std::uint64_t position_ = 0;
    std::vector<char> buffer_;
    std::string_view unread_;
    std::string part_ = "the header";
};

Error damaged(std::string_view file, std::string_view cause);

// `what` needs the file to have `needed` bytes, and it has only `size`.
Error truncated(std::string_view file, std::uint64_t size, std::string_view what, std::uint64_t needed);

// These throw the two above.
[[noreturn]] void fail_damaged(const InputFile& file, std::string_view cause);
[[noreturn]] void fail_truncated(const InputFile& file, std::string_view what, std::uint64_t needed);

}  // namespace quantlane
