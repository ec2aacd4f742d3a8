#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace quantlane {

// Reusable scratch bytes that start on a cache line, so that no vector load straddles two.
class Buffer {
public:
    // The contents are unspecified afterwards.
    std::span<std::byte> resize(std::size_t size) {
        if (size > lines_.size() * sizeof(Line)) {
            lines_ = std::vector<Line>(size / sizeof(Line) + 1);
        }
        size_ = size;
        return bytes();
    }
    std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(lines_)).first(size_); }

private:
    struct alignas(64) Line {
        std::array<std::byte, 64> bytes;
    };

    std::vector<Line> lines_;
    std::size_t size_ = 0;
};

}  // namespace quantlane
