#include "formats/io/input_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "formats/error.h"

namespace quantlane {

bool InputStream::is_stream(const std::filesystem::path& path) {
    std::error_code absent;
    return path == "-" || std::filesystem::is_fifo(path, absent);
}

InputStream::InputStream(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      descriptor_(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) {
        const std::string reason = std::generic_category().message(errno);
        throw Error(name_, "cannot open: " + reason, "check the pipe and its permissions");
    }
}

InputStream::~InputStream() {
    ::close(descriptor_);
}

std::size_t InputStream::read_some(std::span<char> bytes) const {
    for (;;) {
        if (const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size()); count >= 0) {
            return static_cast<std::size_t>(count);
        }
        if (errno != EINTR) {
            const std::string reason = std::generic_category().message(errno);
            throw Error(name_, "cannot read: " + reason, "check what it is connected to");
        }
    }
}

}  // namespace quantlane
