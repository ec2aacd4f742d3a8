#include "formats/io/work_file.h"

#include <fmt/format.h>

#include <cerrno>
#include <string>
#include <utility>

#include "formats/error.h"
#include "formats/io/input_file.h"
#include "formats/io/os.h"

namespace quantlane {
namespace {

bool has_name(int descriptor, const std::filesystem::path& path) {
    const std::optional<os::Status> held = os::status_of(descriptor);
    const std::optional<os::Status> named = os::status_of_name(path);
    return held && named && held->device == named->device && held->number_on_device == named->number_on_device;
}

// Writing to a file that has a second name would change that one too.
bool is_ordinary(int descriptor) {
    const std::optional<os::Status> status = os::status_of(descriptor);
    return status && status->type == std::filesystem::file_type::regular && status->names <= 1;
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
        const int descriptor = os::open_or_create(path);
        if (descriptor < 0) {
            return nullptr;
        }
        const int lock_error = os::try_lock(descriptor) ? 0 : errno;
        const bool named = has_name(descriptor, path);  // Its last holder may have finished since it was opened.
        if (lock_error == 0 && named && is_ordinary(descriptor)) {
            return std::make_unique<WorkFile>(path, descriptor);
        }
        const bool stuck = lock_error != EWOULDBLOCK && named && !os::remove(path.c_str());
        os::close(descriptor);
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
      inherited_(os::status_of(descriptor_).value_or(os::Status{}).size > 0) {}

// The name goes while the lock is held. Afterwards it may be another run's.
WorkFile::~WorkFile() {
    name_.release();
    if (!inherited_ && has_name(descriptor_, path())) {
        os::remove(path().c_str());
    }
    os::close(descriptor_);
}

bool WorkFile::rename_to(const std::filesystem::path& output) {
    name_.release();
    errno = ENOENT;  // If someone removed the file, and another run has made it anew.
    return has_name(descriptor_, path()) && os::rename(path(), output);
}

bool write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes) {
    for (std::size_t done = 0; done < bytes.size();) {
        const std::int64_t count = os::write_some_at(descriptor, offset + done, bytes.subspan(done));
        if (count <= 0) {
            return false;
        }
        done += static_cast<std::size_t>(count);
    }
    return true;
}

void allow_many_open_files() {
    os::raise_open_file_limit();
}

}  // namespace quantlane
