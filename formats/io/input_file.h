#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace quantlane {

// A read-only regular file. It is not mapped, so resident memory stays bounded and a file that shrinks gives an Error
// instead of a signal.
class InputFile {
public:
    explicit InputFile(std::filesystem::path path);
    InputFile(InputFile&& other) noexcept;
    InputFile& operator=(InputFile&& other) noexcept;
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;
    ~InputFile();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

    // The size when the file was opened.
    [[nodiscard]] std::uint64_t size() const { return size_; }

    // Fills all of `bytes` or throws. May run on many threads at once.
    void read(std::uint64_t offset, std::span<std::byte> bytes) const;

    // The first `count` bytes, or all of a shorter file.
    [[nodiscard]] std::string read_start(std::uint64_t count) const;

private:
    std::filesystem::path path_;
    std::uint64_t size_ = 0;
    int descriptor_ = -1;
};

// True if both exist and are one file, also through a hard or symbolic link.
bool same_file(const std::filesystem::path& a, const std::filesystem::path& b);

std::vector<std::filesystem::path> paths_of(const auto& files) {
    std::vector<std::filesystem::path> paths(files.size());
    std::ranges::transform(files, paths.begin(), &InputFile::path);
    return paths;
}

}  // namespace quantlane
