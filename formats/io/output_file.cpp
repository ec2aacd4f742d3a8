#include "formats/io/output_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "formats/error.h"
#include "formats/io/input_file.h"
#include "formats/io/os.h"

namespace quantlane {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t write_back_interval = 8 << 20;
constexpr std::string_view choose_another = "choose another output";

std::string reason(int error_number) {
    return std::generic_category().message(error_number);
}

bool starts_as(const FileKind& kind, const InputFile& file) {
    const auto starts_with = [&](std::string_view start) { return file.read_start(start.size()) == start; };
    return kind.signature.empty() ? !starts_with(gguf_kind.signature) : starts_with(kind.signature);
}

// Returns the permissions of the file that will be replaced, if there is one.
std::optional<fs::perms> check_destination(const fs::path& path, std::span<const fs::path> inputs,
                                           const FileKind& kind) {
    const auto refusal = [&](std::string_view cause, std::string_view remedy = choose_another) {
        return Error(path.string(), cause, remedy);
    };
    for (const fs::path& input : inputs) {
        if (same_file(path, input)) {
            throw refusal(fmt::format("the output is the same file as the input {}", input.string()));
        }
    }
    const std::optional<os::Status> old = os::status_of_name(path);
    if (!old && errno == ENAMETOOLONG) {
        throw refusal(reason(ENAMETOOLONG));
    }
    if (!path.has_filename() || (old && old->type == fs::file_type::directory)) {
        throw refusal("the output is a folder", "give the name of a file");
    }
    if (!old) {
        return std::nullopt;
    }
    // Replacing the link could break /dev/stdout, and replacing its target could corrupt a download cache.
    if (old->type == fs::file_type::symlink) {
        throw refusal("the output is a symbolic link", "give the file that it points to, or remove the link");
    }
    if (old->type != fs::file_type::regular) {
        throw refusal("the output is a device, pipe or socket, which cannot be read back and checked",
                      "give the name of a regular file");
    }
    if (!os::is_writable(path)) {
        throw refusal(fmt::format("cannot replace the existing file: {}", reason(errno)),
                      "make it writable, or choose another output");
    }
    const bool has_extension = !kind.extension.empty() && path.extension() == kind.extension;
    if (old->size > 0 && !has_extension && !starts_as(kind, InputFile(path))) {
        throw refusal(fmt::format("the output would replace a file that is not {}", kind.name),
                      "choose another output, or remove the file");
    }
    return old->permissions;
}

}  // namespace

OutputFile::OutputFile(fs::path path, std::uint64_t size, std::span<const fs::path> inputs, Staging staging,
                       std::uint64_t space_promised, const FileKind& kind)
    : path_(std::move(path)), folder_(path_.has_parent_path() ? path_.parent_path() : "."), size_(size) {
    const std::optional<fs::perms> old_permissions = check_destination(path_, inputs, kind);
    try {
        create(staging, inputs);
        if (old_permissions) {
            os::set_permissions(descriptor_, *old_permissions);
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
    return temporary_ ? temporary_->path() : os::path_of_unnamed(descriptor_);
}

std::uint64_t OutputFile::space_needed() const {
    return size_ - std::min(size_, os::status_of(descriptor_).value_or(os::Status{}).bytes_on_disk);
}

void OutputFile::create(Staging staging, std::span<const fs::path> inputs) {
    work_ = staging == Staging::resumable ? WorkFile::hold(path_, "partial", inputs) : nullptr;
    if (work_) {
        // A copy, so that commit() can check the close and still hold the lock.
        descriptor_ = os::duplicate(work_->descriptor());
        require(descriptor_ >= 0, "open");
        const std::optional<os::Status> found = os::status_of(descriptor_);
        has_earlier_bytes_ = !found || found->size > 0;
        return;
    }
    descriptor_ = staging == Staging::named ? -1 : os::create_unnamed(folder_);
    if (descriptor_ < 0) {
        descriptor_ = os::create_new(temporary_.emplace(folder_).path());
    }
    if (descriptor_ < 0) {
        const int error_number = errno;
        throw Error(folder_.string(), fmt::format("cannot create the output in this folder: {}", reason(error_number)),
                    error_number == ENOENT ? "create the folder, or choose another output" : choose_another);
    }
}

// Space is checked, not reserved. On tmpfs, reserving allocates every page on one thread: a third of a fast run.
void OutputFile::set_size(std::uint64_t space_promised) {
    if (const std::optional<std::uint64_t> limit = os::file_size_limit(); limit && size_ > *limit) {
        throw Error(
            path_.string(),
            fmt::format("{}: the output needs {} bytes, but files are limited to {}", reason(EFBIG), size_, *limit),
            "raise the limit with ulimit -f");
    }
    const std::optional<std::uint64_t> space = os::free_space(folder_);
    const std::uint64_t free_bytes = std::max(space.value_or(0), space_promised) - space_promised;
    if (space && space_needed() > free_bytes) {
        throw Error(path_.string(),
                    fmt::format("{}: the output needs {} bytes, but {} are free{}", reason(ENOSPC), space_needed(),
                                free_bytes, space_promised > 0 ? " beside the files before it" : ""),
                    "free some space, or choose another disk");
    }
    require(os::resize(descriptor_, size_), "set the size of");
}

void OutputFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
    require(write_at(descriptor_, offset, bytes), "write");
    // The disk works while we do, so the final sync is short. That sync reports any failure.
    if (written_.fetch_add(bytes.size()) % write_back_interval + bytes.size() >= write_back_interval) {
        os::start_write_back(descriptor_, offset);
    }
}

void OutputFile::sync() {
    if (written_at_sync_ != written_.load()) {
        require(os::sync(descriptor_), "sync");
        written_at_sync_ = written_;
    }
}

void OutputFile::commit() {
    sync();
    if (!work_ && !temporary_) {
        // A link cannot replace a file, so the final name comes by a rename here too.
        require(os::name_unnamed(descriptor_, temporary_.emplace(folder_).path()), "name");
    }
    require(os::close(std::exchange(descriptor_, -1)), "close");
    require(work_ ? work_->rename_to(path_) : os::rename(temporary_->path(), path_), "name");
    work_.reset();
    temporary_.reset();
    os::sync_folder(folder_);  // So that the rename survives a power cut.
}

void OutputFile::discard() {
    if (descriptor_ >= 0) {
        os::close(std::exchange(descriptor_, -1));
    }
}

void OutputFile::require(bool succeeded, std::string_view action) const {
    if (!succeeded) {
        const std::string cause = fmt::format("cannot {} the output: {}", action, reason(errno));
        throw Error(path_.string(), cause, "check the disk and its free space, or choose another output");
    }
}

}  // namespace quantlane
