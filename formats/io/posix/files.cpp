#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <string>

#include "formats/io/os.h"

namespace quantlane::os {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_transfer = std::size_t{1} << 30;  // macOS refuses 2 GiB in one call.
constexpr mode_t anyone_may_write = 0666;                       // Before the umask.

fs::file_type type_of(mode_t mode) {
    switch (mode & S_IFMT) {
        case S_IFREG:
            return fs::file_type::regular;
        case S_IFDIR:
            return fs::file_type::directory;
        case S_IFLNK:
            return fs::file_type::symlink;
        default:
            return fs::file_type::unknown;
    }
}

Status status_from(const struct stat& status) {
    return {.type = type_of(status.st_mode),
            .permissions = static_cast<fs::perms>(status.st_mode) & fs::perms::all,
            .size = static_cast<std::uint64_t>(status.st_size),
            .bytes_on_disk = static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE,
            .names = status.st_nlink,
            .device = static_cast<std::uint64_t>(status.st_dev),
            .number_on_device = status.st_ino};
}

std::int64_t despite_signals(const auto& transfer) {
    for (;;) {
        if (const ssize_t count = transfer(); count >= 0 || errno != EINTR) {
            return count;
        }
    }
}

}  // namespace

int open_file(const Path& path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
#ifdef __linux__
    if (descriptor >= 0) {
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);  // Longer reads, when the file is not in memory.
    }
#endif
    return descriptor;
}

int open_pipe(const Path& path) {
    return open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

int open_standard_input() {
    return duplicate(STDIN_FILENO);
}

int open_or_create(const Path& path) {
    return open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, anyone_may_write);
}

int create_new(const Path& path) {
    return open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, anyone_may_write);
}

int create_unnamed([[maybe_unused]] const Path& folder) {
#ifdef __linux__
    const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, anyone_may_write);
    if (descriptor < 0 || access(path_of_unnamed(descriptor).c_str(), R_OK) == 0) {
        return descriptor;
    }
    close(descriptor);
#endif
    errno = ENOTSUP;
    return -1;
}

int duplicate(int descriptor) {
    return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

bool close(int descriptor) {
    return ::close(descriptor) == 0;
}

Path path_of_unnamed(int descriptor) {
    return "/proc/self/fd/" + std::to_string(descriptor);
}

bool name_unnamed(int descriptor, const Path& name) {
    return linkat(AT_FDCWD, path_of_unnamed(descriptor).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

std::optional<Status> status_of(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 ? std::optional(status_from(status)) : std::nullopt;
}

std::optional<Status> status_of_name(const Path& path) {
    struct stat status {};
    return lstat(path.c_str(), &status) == 0 ? std::optional(status_from(status)) : std::nullopt;
}

bool is_writable(const Path& path) {
    return access(path.c_str(), W_OK) == 0;
}

void set_permissions(int descriptor, fs::perms permissions) {
    fchmod(descriptor, static_cast<mode_t>(permissions));  // Fails only where files have no permissions, as on FAT.
}

std::int64_t read_some(int descriptor, std::span<std::byte> bytes) {
    return despite_signals([&] { return read(descriptor, bytes.data(), std::min(bytes.size(), largest_transfer)); });
}

std::int64_t read_some_at(int descriptor, std::uint64_t offset, std::span<std::byte> bytes) {
    return despite_signals([&] {
        return pread(descriptor, bytes.data(), std::min(bytes.size(), largest_transfer), static_cast<off_t>(offset));
    });
}

std::int64_t write_some_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes) {
    return despite_signals([&] {
        return pwrite(descriptor, bytes.data(), std::min(bytes.size(), largest_transfer), static_cast<off_t>(offset));
    });
}

bool resize(int descriptor, std::uint64_t size) {
    return ftruncate(descriptor, static_cast<off_t>(size)) == 0;
}

bool sync(int descriptor) {
    return fsync(descriptor) == 0;
}

bool try_lock(int descriptor) {
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0;
}

bool rename(const Path& from, const Path& to) {
    return std::rename(from.c_str(), to.c_str()) == 0;
}

bool remove(const char* path) {
    return unlink(path) == 0;
}

std::optional<std::uint64_t> free_space(const Path& folder) {
    struct statvfs disk {};
    if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) {
        return std::nullopt;
    }
    return std::uint64_t{disk.f_bavail} * disk.f_frsize;
}

void start_write_back([[maybe_unused]] int descriptor, [[maybe_unused]] std::uint64_t end) {
#ifdef __linux__
    sync_file_range(descriptor, 0, static_cast<off_t>(end), SYNC_FILE_RANGE_WRITE);
#endif
}

void sync_folder(const Path& folder) {
    const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        sync(descriptor);
        close(descriptor);
    }
}

}  // namespace quantlane::os
