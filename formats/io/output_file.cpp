#include "formats/io/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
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

constexpr std::uint64_t write_back_interval = 8 << 20;
constexpr std::string_view choose_another = "choose another output";

std::string reason(int error_number) {
    return std::generic_category().message(error_number);
}

bool starts_as(const FileKind& kind, const InputFile& file) {
    std::string start(std::min<std::uint64_t>(file.size(), kind.signature.size()), ' ');
    file.read(0, std::as_writable_bytes(std::span(start)));
    return start.empty() ? !has_gguf_magic(file) : start == kind.signature;
}

// Returns the permissions of the file that will be replaced, if there is one.
std::optional<mode_t> check_destination(const fs::path& path, std::span<const fs::path> inputs, const FileKind& kind) {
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
        throw refusal("the output is a folder", "give the name of a file");
    }
    if (!exists) {
        return std::nullopt;
    }
    // Replacing the link could break /dev/stdout, and replacing its target could corrupt a download cache.
    if (S_ISLNK(old.st_mode)) {
        throw refusal("the output is a symbolic link", "give the file that it points to, or remove the link");
    }
    if (!S_ISREG(old.st_mode)) {
        throw refusal("the output is a device, pipe or socket, which cannot be read back and checked",
                      "give the name of a regular file");
    }
    if (access(path.c_str(), W_OK) != 0) {
        throw refusal(fmt::format("cannot replace the existing file: {}", reason(errno)),
                      "make it writable, or choose another output");
    }
    const bool has_extension = !kind.extension.empty() && path.extension() == kind.extension;
    if (old.st_size > 0 && !has_extension && !starts_as(kind, InputFile(path))) {
        throw refusal(fmt::format("the output would replace a file that is not {}", kind.name),
                      "choose another output, or remove the file");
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

OutputFile::OutputFile(fs::path path, std::uint64_t size, std::span<const fs::path> inputs, Staging staging,
                       std::uint64_t space_promised, const FileKind& kind)
    : path_(std::move(path)), folder_(path_.has_parent_path() ? path_.parent_path() : "."), size_(size) {
    const std::optional<mode_t> old_permissions = check_destination(path_, inputs, kind);
    try {
        create(staging, inputs);
        if (old_permissions) {
            fchmod(descriptor_, *old_permissions);  // Fails only where files have no permissions, as on FAT.
        }
        set_size(space_promised);
    } catch (...) {
        discard();
        throw;
    }
}

OutputFile::~OutputFile() {
    discard();
}

fs::path OutputFile::staged_path() const {
    if (work_) {
        return work_->path();
    }
    return temporary_ ? temporary_->path() : fs::path(fmt::format("/proc/self/fd/{}", descriptor_));
}

std::uint64_t OutputFile::space_needed() const {
    struct stat status {};
    fstat(descriptor_, &status);
    return size_ - std::min(size_, static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE);
}

void OutputFile::create(Staging staging, std::span<const fs::path> inputs) {
    work_ = staging == Staging::resumable ? WorkFile::hold(path_, "partial", inputs) : nullptr;
    if (work_) {
        // A copy, so that commit() can check the close and still hold the lock.
        descriptor_ = fcntl(work_->descriptor(), F_DUPFD_CLOEXEC, 0);
        require(descriptor_ >= 0, "open");
        return;
    }
    if (staging != Staging::named) {
        descriptor_ = open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
        if (access(staged_path().c_str(), R_OK) == 0) {
            return;
        }
        discard();
    }
    descriptor_ =
        open(temporary_.emplace(folder_).path().c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    if (descriptor_ < 0) {
        const int error_number = errno;
        throw Error(folder_.string(), fmt::format("cannot create the output in this folder: {}", reason(error_number)),
                    error_number == ENOENT ? "create the folder, or choose another output" : choose_another);
    }
}

// Space is checked, not reserved. On tmpfs, reserving allocates every page on one thread: a third of a fast run.
void OutputFile::set_size(std::uint64_t space_promised) {
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ > limit.rlim_cur) {
        throw Error(path_.string(),
                    fmt::format("{}: the output needs {} bytes, but files are limited to {}", reason(EFBIG), size_,
                                limit.rlim_cur),
                    "raise the limit with ulimit -f");
    }
    struct statvfs disk {};
    const bool space_is_known = fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0;
    const std::uint64_t free_bytes =
        std::max(std::uint64_t{disk.f_bavail} * disk.f_frsize, space_promised) - space_promised;
    if (space_is_known && space_needed() > free_bytes) {
        throw Error(path_.string(),
                    fmt::format("{}: the output needs {} bytes, but {} are free{}", reason(ENOSPC), space_needed(),
                                free_bytes, space_promised > 0 ? " beside the files before it" : ""),
                    "free some space, or choose another disk");
    }
    require(ftruncate(descriptor_, static_cast<off_t>(size_)) == 0, "set the size of");
}

void OutputFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
    require(write_at(descriptor_, offset, bytes), "write");
    // The disk works while we do, so the final sync is short. That sync reports any failure.
    if (written_.fetch_add(bytes.size()) % write_back_interval + bytes.size() >= write_back_interval) {
        sync_file_range(descriptor_, 0, static_cast<off_t>(offset), SYNC_FILE_RANGE_WRITE);
    }
}

void OutputFile::sync() {
    if (written_at_sync_ != written_.load()) {
        require(fsync(descriptor_) == 0, "sync");
        written_at_sync_ = written_;
    }
}

void OutputFile::commit() {
    sync();
    if (!work_ && !temporary_) {
        // A link cannot replace a file, so the final name comes by a rename here too.
        const fs::path unnamed = staged_path();
        const fs::path& named = temporary_.emplace(folder_).path();
        require(linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, named.c_str(), AT_SYMLINK_FOLLOW) == 0, "name");
    }
    require(close(std::exchange(descriptor_, -1)) == 0, "close");
    require(work_ ? work_->rename_to(path_) : rename(temporary_->path().c_str(), path_.c_str()) == 0, "name");
    work_.reset();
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
        throw Error(path_.string(), cause, "check the disk and its free space, or choose another output");
    }
}

}  // namespace quantlane
