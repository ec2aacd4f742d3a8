#include "formats/io/input_stream.h"

#include <cerrno>
#include <system_error>

#include "formats/error.h"
#include "formats/io/os.h"

namespace quantlane {

bool InputStream::is_stream(const std::filesystem::path& path) {
    std::error_code absent;
    return path == "-" || std::filesystem::is_fifo(path, absent);
}

InputStream::InputStream(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      descriptor_(path == "-" ? os::open_standard_input() : os::open_pipe(path)) {
    if (descriptor_ < 0) {
        const std::string reason = std::generic_category().message(errno);
        throw Error(name_, "cannot open: " + reason, "check the pipe and its permissions");
    }
}

InputStream::~InputStream() {
    os::close(descriptor_);
}

std::size_t InputStream::read_some(std::span<char> bytes) const {
    const std::int64_t count = os::read_some(descriptor_, std::as_writable_bytes(bytes));
    if (count < 0) {
        const std::string reason = std::generic_category().message(errno);
        throw Error(name_, "cannot read: " + reason, "check what it is connected to");
    }
    return static_cast<std::size_t>(count);
}

}  // namespace quantlane
