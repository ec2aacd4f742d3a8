#include "formats/io/input_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "formats/error.h"
#include "formats/io/os.h"

namespace quantlane {
namespace {

std::string system_reason() {
    return std::generic_category().message(errno);
}

}  // namespace

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)), descriptor_(os::open_file(path_)) {
    if (descriptor_ < 0) {
        const std::string reason = system_reason();
        throw Error(path_.string(), "cannot open: " + reason, "check the path and its permissions");
    }
    const os::Status status = os::status_of(descriptor_).value_or(os::Status{});
    if (status.type != std::filesystem::file_type::regular) {
        os::close(descriptor_);
        const bool is_folder = status.type == std::filesystem::file_type::directory;
        throw Error(path_.string(), is_folder ? "is a folder, not a file" : "is not a regular file",
                    "give the path of a file on disk");
    }
    size_ = status.size;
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
        os::close(descriptor_);
    }
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
        const std::int64_t count = os::read_some_at(descriptor_, offset, bytes);
        if (count > 0) {
            offset += static_cast<std::uint64_t>(count);
            bytes = bytes.subspan(static_cast<std::size_t>(count));
        } else if (count == 0) {
            throw Error(path_.string(),
                        fmt::format("ends before byte {}; it had {} bytes when it was opened", offset + 1, size_),
                        "run again when no other program is changing the file");
        } else {
            const std::string reason = system_reason();
            throw Error(path_.string(), fmt::format("cannot read at byte {}: {}", offset, reason),
                        "check the disk or share that holds the file");
        }
    }
}

std::string InputFile::read_start(std::uint64_t count) const {
    std::string start(std::min(size_, count), '\0');
    read(0, std::as_writable_bytes(std::span(start)));
    return start;
}

bool same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
    std::error_code absent;
    return std::filesystem::equivalent(a, b, absent);
}

}  // namespace quantlane
