#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace quantlane {

// Holds short writes to one file back, so that neighbours share a system call. What is not flushed is lost.
class JoinedWrites {
public:
    using Writer = std::function<void(std::uint64_t offset, std::span<const std::byte> bytes)>;

    static constexpr std::size_t longest_short_write = 8 << 10;
    static constexpr std::size_t enough_bytes = 128 << 10;

    explicit JoinedWrites(Writer writer) : writer_(std::move(writer)) {}

    // The `padding` bytes after these may be overwritten with zeros.
    void write(std::uint64_t offset, std::span<const std::byte> bytes, std::uint64_t padding = 0);
    void flush();

private:
    Writer writer_;
    std::uint64_t offset_ = 0;
    std::vector<std::byte> held_;
    std::uint64_t padding_ = 0;
};

}  // namespace quantlane
