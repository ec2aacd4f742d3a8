#include "formats/io/work_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <utility>

#include "formats/error.h"
#include "formats/io/input_file.h"

namespace quantlane {
namespace {

bool has_name(int descriptor, const std::filesystem::path& path) {
    struct stat held {};
    struct stat named {};
    return fstat(descriptor, &held) == 0 && lstat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

// Writing to a file that has a second name would change that one too.
bool is_ordinary(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink <= 1;
}

}  // namespace

std::filesystem::path WorkFile::path_for(const std::filesystem::path& output, std::string_view kind) {
    constexpr std::size_t longest_name = 240;  // Of the 255 bytes that file systems allow.
    std::string name = output.filename().string();
    if (name.size() > longest_name) {
        name = fmt::format("quantlane-{:016x}", std::hash<std::string>()(name));
    }
    return output.parent_path() / fmt::format(".{}.{}", name, kind);
}

std::unique_ptr<WorkFile> WorkFile::hold(const std::filesystem::path& output, std::string_view kind,
                                         std::span<const std::filesystem::path> inputs) {
    const std::filesystem::path path = path_for(output, kind);
    for (const std::filesystem::path& input : inputs) {
        if (same_file(path, input)) {
            throw Error(input.string(), "this input has the name of the output's unfinished work", "rename it");
        }
    }
    for (;;) {
        const int descriptor = open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, DEFFILEMODE);
        if (descriptor < 0) {
            return nullptr;
        }
        const int lock_error = flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
        const bool named = has_name(descriptor, path);  // Its last holder may have finished since it was opened.
        if (lock_error == 0 && named && is_ordinary(descriptor)) {
            return std::make_unique<WorkFile>(path, descriptor);
        }
        const bool stuck = lock_error != EWOULDBLOCK && named && unlink(path.c_str()) != 0;
        close(descriptor);
        if (lock_error == EWOULDBLOCK) {
            throw Error(output.string(), "another run is writing this output",
                        "wait for it to end, or choose another output");
        }
        if (lock_error != 0 || stuck) {
            return nullptr;
        }
    }
}

WorkFile::WorkFile(std::filesystem::path path, int locked_descriptor)
    : name_(std::move(path), /*worth_resuming=*/true),
      descriptor_(locked_descriptor),
      inherited_(lseek(descriptor_, 0, SEEK_END) > 0) {}

// The name goes while the lock is held. Afterwards it may be another run's.
WorkFile::~WorkFile() {
    name_.release();
    if (!inherited_ && has_name(descriptor_, path())) {
        unlink(path().c_str());
    }
    close(descriptor_);
}

bool WorkFile::rename_to(const std::filesystem::path& output) {
    name_.release();
    errno = ENOENT;  // If someone removed the file, and another run has made it anew.
    return has_name(descriptor_, path()) && rename(path().c_str(), output.c_str()) == 0;
}

bool write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes) {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count =
            pwrite(descriptor, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
        if (count <= 0 && errno != EINTR) {
            return false;
        }
        done += count > 0 ? static_cast<std::size_t>(count) : 0;
    }
    return true;
}

void allow_many_open_files() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

}  // namespace quantlane
