#include "formats/io/input_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "formats/error.h"

namespace quantlane {
namespace {

constexpr std::size_t largest_read = std::size_t{1} << 30;  // macOS refuses 2 GiB in one call.

std::string system_reason() {
    return std::generic_category().message(errno);
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) {
        const std::string reason = system_reason();
        throw Error(path_.string(), "cannot open: " + reason, "check the path and its permissions");
    }
    struct stat status {};
    if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
        ::close(descriptor_);
        throw Error(path_.string(), S_ISDIR(status.st_mode) ? "is a folder, not a file" : "is not a regular file",
                    "give the path of a file on disk");
    }
    size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile::InputFile(InputFile&& other) noexcept
    : path_(std::move(other.path_)), size_(other.size_), descriptor_(std::exchange(other.descriptor_, -1)) {}

InputFile& InputFile::operator=(InputFile&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(size_, other.size_);
    std::swap(descriptor_, other.descriptor_);
    return *this;
}

InputFile::~InputFile() {
    if (descriptor_ >= 0) {
        ::close(descriptor_);
    }
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
        const ssize_t count =
            ::pread(descriptor_, bytes.data(), std::min(bytes.size(), largest_read), static_cast<off_t>(offset));
        if (count > 0) {
            offset += static_cast<std::uint64_t>(count);
            bytes = bytes.subspan(static_cast<std::size_t>(count));
        } else if (count == 0) {
            throw Error(path_.string(),
                        fmt::format("ends before byte {}; it had {} bytes when it was opened", offset + 1, size_),
                        "run again when no other program is changing the file");
        } else if (errno != EINTR) {
            const std::string reason = system_reason();
            throw Error(path_.string(), fmt::format("cannot read at byte {}: {}", offset, reason),
                        "check the disk or share that holds the file");
        }
    }
}

bool same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
    std::error_code absent;
    return std::filesystem::equivalent(a, b, absent);
}

}  // namespace quantlane
