#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

namespace quantlane {

// A pipe, which can be read only once and in order.
class InputStream {
public:
    // Whether `path` is "-", for standard input, or names a pipe.
    static bool is_stream(const std::filesystem::path& path);

    explicit InputStream(const std::filesystem::path& path);
    InputStream(const InputStream&) = delete;
    InputStream& operator=(const InputStream&) = delete;
    ~InputStream();

    // For messages.
    [[nodiscard]] const std::string& name() const { return name_; }

    // Waits for one byte at least, and returns how many it has read: 0 at the end.
    [[nodiscard]] std::size_t read_some(std::span<char> bytes) const;

private:
    std::string name_;
    int descriptor_;
};

}  // namespace quantlane
