#include "formats/io/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "formats/error.h"
#include "formats/gguf/reader.h"
#include "formats/io/input_file.h"

namespace quantlane {
namespace {

namespace fs = std::filesystem;

constexpr mode_t everyone_reads_and_writes = 0666;  // The umask narrows it.
constexpr std::uint64_t write_back_interval = 8 << 20;
constexpr std::string_view choose_another = "choose another output with -o";

std::string reason(int error_number) {
    return std::generic_category().message(error_number);
}

// Returns the permissions of the file that will be replaced, if there is one.
std::optional<mode_t> check_destination(const fs::path& path, std::span<const fs::path> inputs) {
    const auto refusal = [&](std::string_view cause, std::string_view remedy = choose_another) {
        return Error(path.string(), cause, remedy);
    };
    for (const fs::path& input : inputs) {
        if (same_file(path, input)) {
            throw refusal(fmt::format("the output is the same file as the input {}", input.string()));
        }
    }
    struct stat old {};
    const bool exists = lstat(path.c_str(), &old) == 0;
    if (!exists && errno == ENAMETOOLONG) {
        throw refusal(reason(ENAMETOOLONG));
    }
    if (!path.has_filename() || S_ISDIR(old.st_mode)) {
        throw refusal("the output is a folder", "give -o the name of a file");
    }
    if (!exists) {
        return std::nullopt;
    }
    // Replacing the link could break /dev/stdout, and replacing its target could corrupt a download cache.
    if (S_ISLNK(old.st_mode)) {
        throw refusal("the output is a symbolic link", "give -o the file that it points to, or remove the link");
    }
    if (!S_ISREG(old.st_mode)) {
        throw refusal("the output is a device, pipe or socket, which cannot be read back and checked",
                      "give -o the name of a regular file");
    }
    if (access(path.c_str(), W_OK) != 0) {
        throw refusal(fmt::format("cannot replace the existing file: {}", reason(errno)),
                      "make it writable, or choose another output with -o");
    }
    // An earlier output is there to be replaced. Anything else was named by mistake.
    if (old.st_size > 0 && path.extension() != ".gguf" && !has_gguf_magic(InputFile(path))) {
        throw refusal("the output would replace a file that is not GGUF",
                      "choose another output with -o, or remove the file");
    }
    return old.st_mode & ACCESSPERMS;
}

// Makes a rename survive a power cut. Some file systems cannot, and the new file is in place either way.
void sync_folder(const fs::path& folder) {
    const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

}  // namespace

OutputFile::OutputFile(fs::path path, std::uint64_t size, std::span<const fs::path> inputs, Staging staging)
    : path_(std::move(path)), folder_(path_.has_parent_path() ? path_.parent_path() : ".") {
    const std::optional<mode_t> old_permissions = check_destination(path_, inputs);
    try {
        create(staging);
        if (old_permissions) {
            fchmod(descriptor_, *old_permissions);  // Fails only where files have no permissions, as on FAT.
        }
        set_size(size);
    } catch (...) {
        discard();
        throw;
    }
}

OutputFile::~OutputFile() {
    discard();
}

fs::path OutputFile::staged_path() const {
    return temporary_ ? temporary_->path() : fs::path(fmt::format("/proc/self/fd/{}", descriptor_));
}

void OutputFile::create(Staging staging) {
    if (staging == Staging::unnamed) {
        descriptor_ = open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, everyone_reads_and_writes);
        if (access(staged_path().c_str(), R_OK) == 0) {
            return;
        }
        discard();
    }
    descriptor_ = open(temporary_.emplace(folder_).path().c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
                       everyone_reads_and_writes);
    if (descriptor_ < 0) {
        const int error_number = errno;
        throw Error(folder_.string(), fmt::format("cannot create the output in this folder: {}", reason(error_number)),
                    error_number == ENOENT ? "create the folder, or choose another output with -o" : choose_another);
    }
}

// Space is checked, not reserved. On tmpfs, reserving allocates every page on one thread: a third of a fast run.
void OutputFile::set_size(std::uint64_t size) {
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        throw Error(path_.string(),
                    fmt::format("{}: the output needs {} bytes, but files are limited to {}", reason(EFBIG), size,
                                limit.rlim_cur),
                    "raise the limit with ulimit -f");
    }
    struct statvfs disk {};
    const bool space_is_known = fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0;
    const std::uint64_t free_bytes = std::uint64_t{disk.f_bavail} * disk.f_frsize;
    if (space_is_known && size > free_bytes) {
        throw Error(path_.string(),
                    fmt::format("{}: the output needs {} bytes, but {} are free", reason(ENOSPC), size, free_bytes),
                    "free some space, or choose another disk with -o");
    }
    require(ftruncate(descriptor_, static_cast<off_t>(size)) == 0, "set the size of");
}

void OutputFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count =
            pwrite(descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
        require(count > 0 || errno == EINTR, "write");
        done += count > 0 ? static_cast<std::size_t>(count) : 0;
    }
    // The disk works while we do, so the final sync is short. That sync reports any failure.
    if (written_.fetch_add(bytes.size()) % write_back_interval + bytes.size() >= write_back_interval) {
        sync_file_range(descriptor_, 0, static_cast<off_t>(offset), SYNC_FILE_RANGE_WRITE);
    }
}

void OutputFile::commit() {
    require(fsync(descriptor_) == 0, "sync");
    if (!temporary_) {
        // A link cannot replace a file, so the final name comes by a rename here too.
        const fs::path unnamed = staged_path();
        const fs::path& named = temporary_.emplace(folder_).path();
        require(linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, named.c_str(), AT_SYMLINK_FOLLOW) == 0, "name");
    }
    require(close(std::exchange(descriptor_, -1)) == 0, "close");
    require(rename(temporary_->path().c_str(), path_.c_str()) == 0, "name");
    temporary_.reset();
    sync_folder(folder_);
}

void OutputFile::discard() {
    if (descriptor_ >= 0) {
        close(std::exchange(descriptor_, -1));
    }
}

void OutputFile::require(bool succeeded, std::string_view action) const {
    if (!succeeded) {
        const std::string cause = fmt::format("cannot {} the output: {}", action, reason(errno));
        throw Error(path_.string(), cause, "check the disk and its free space, or choose another output with -o");
    }
}

}  // namespace quantlane
