// A descriptor is a handle. Windows promises that handles fit in 32 bits, and its invalid one is -1.
#include <windows.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

#include "formats/io/os.h"

namespace quantlane::os {
namespace {

namespace fs = std::filesystem;

HANDLE handle_of(int descriptor) {
    return LongToHandle(descriptor);
}

bool checked(BOOL succeeded) {
    if (!succeeded) {
        const std::error_condition cause =
            std::system_category().default_error_condition(static_cast<int>(GetLastError()));
        errno = cause.category() == std::generic_category() ? cause.value() : EIO;
    }
    return succeeded;
}

int open_with(const Path& path, DWORD access, DWORD creation, DWORD flags) {
    constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    const HANDLE handle = CreateFileW(path.c_str(), access, share_all, nullptr, creation, flags, nullptr);
    return checked(handle != INVALID_HANDLE_VALUE) ? HandleToLong(handle) : -1;
}

OVERLAPPED position_at(std::uint64_t offset) {
    OVERLAPPED position{};
    position.Offset = static_cast<DWORD>(offset);
    position.OffsetHigh = static_cast<DWORD>(offset >> 32);
    return position;
}

DWORD transfer_size(std::span<const std::byte> bytes) {
    return static_cast<DWORD>(std::min(bytes.size(), std::size_t{1} << 30));
}

std::int64_t read_from(int descriptor, OVERLAPPED* position, std::span<std::byte> bytes) {
    DWORD count = 0;
    const bool succeeded = ReadFile(handle_of(descriptor), bytes.data(), transfer_size(bytes), &count, position) ||
                           GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE;
    return checked(succeeded) ? std::int64_t{count} : -1;
}

// Other reparse points, such as the files of a cloud drive, are ordinary files to us.
bool is_link(HANDLE handle) {
    FILE_ATTRIBUTE_TAG_INFO tag{};
    return GetFileInformationByHandleEx(handle, FileAttributeTagInfo, &tag, sizeof tag) &&
           (tag.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && IsReparseTagNameSurrogate(tag.ReparseTag);
}

bool move(const Path& from, const Path& to, DWORD flags = 0) {
    return checked(MoveFileExW(from.c_str(), to.c_str(), flags | MOVEFILE_WRITE_THROUGH));
}

// An open file, such as the input of an edit in place, cannot be replaced. But it can be moved aside.
bool replace_open_file(const Path& from, const Path& to) {
    const Path aside = Path(from) += ".old";
    if (!move(to, aside)) {
        return false;
    }
    if (!move(from, to)) {
        MoveFileExW(aside.c_str(), to.c_str(), 0);
        return false;
    }
    remove(aside.c_str());
    return true;
}

}  // namespace

// The flag lets a folder be opened, so that the caller can say what it is.
int open_file(const Path& path) {
    return open_with(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

int open_pipe(const Path& path) {
    return open_file(path);
}

int open_standard_input() {
    const HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
    return checked(input != INVALID_HANDLE_VALUE) ? duplicate(HandleToLong(input)) : -1;
}

int open_or_create(const Path& path) {
    return open_with(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT);
}

int create_new(const Path& path) {
    return open_with(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, FILE_ATTRIBUTE_NORMAL);
}

int create_unnamed(const Path& /*folder*/) {
    errno = ENOTSUP;
    return -1;
}

int duplicate(int descriptor) {
    const HANDLE process = GetCurrentProcess();
    HANDLE copy = nullptr;
    return checked(DuplicateHandle(process, handle_of(descriptor), process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS))
               ? HandleToLong(copy)
               : -1;
}

bool close(int descriptor) {
    return checked(CloseHandle(handle_of(descriptor)));
}

Path path_of_unnamed(int /*descriptor*/) {
    return {};
}

bool name_unnamed(int /*descriptor*/, const Path& /*name*/) {
    errno = ENOTSUP;
    return false;
}

std::optional<Status> status_of(int descriptor) {
    const HANDLE handle = handle_of(descriptor);
    Status status{};
    if (GetFileType(handle) != FILE_TYPE_DISK) {
        status.type = fs::file_type::unknown;
        return status;
    }
    BY_HANDLE_FILE_INFORMATION identity{};
    FILE_STANDARD_INFO sizes{};
    if (!checked(GetFileInformationByHandle(handle, &identity) &&
                 GetFileInformationByHandleEx(handle, FileStandardInfo, &sizes, sizeof sizes))) {
        return std::nullopt;
    }
    status.type = sizes.Directory ? fs::file_type::directory : fs::file_type::regular;
    if (is_link(handle)) {
        status.type = fs::file_type::symlink;
    }
    status.size = sizes.EndOfFile.QuadPart;
    status.bytes_on_disk = sizes.AllocationSize.QuadPart;
    status.names = identity.nNumberOfLinks;
    status.device = identity.dwVolumeSerialNumber;
    status.number_on_device = std::uint64_t{identity.nFileIndexHigh} << 32 | identity.nFileIndexLow;
    return status;
}

std::optional<Status> status_of_name(const Path& path) {
    const int descriptor =
        open_with(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
    if (descriptor == -1) {
        return std::nullopt;
    }
    const std::optional<Status> status = status_of(descriptor);
    close(descriptor);
    return status;
}

bool is_writable(const Path& path) {
    const int descriptor = open_with(path, GENERIC_WRITE, OPEN_EXISTING, 0);
    return descriptor != -1 && close(descriptor);
}

// A new file has the access rules of its folder.
void set_permissions(int /*descriptor*/, fs::perms /*permissions*/) {}

std::int64_t read_some(int descriptor, std::span<std::byte> bytes) {
    return read_from(descriptor, nullptr, bytes);
}

std::int64_t read_some_at(int descriptor, std::uint64_t offset, std::span<std::byte> bytes) {
    OVERLAPPED position = position_at(offset);
    return read_from(descriptor, &position, bytes);
}

std::int64_t write_some_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes) {
    OVERLAPPED position = position_at(offset);
    DWORD count = 0;
    return checked(WriteFile(handle_of(descriptor), bytes.data(), transfer_size(bytes), &count, &position))
               ? std::int64_t{count}
               : -1;
}

bool resize(int descriptor, std::uint64_t size) {
    FILE_END_OF_FILE_INFO end{};
    end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
    return checked(SetFileInformationByHandle(handle_of(descriptor), FileEndOfFileInfo, &end, sizeof end));
}

bool sync(int descriptor) {
    return checked(FlushFileBuffers(handle_of(descriptor)));
}

// A lock also keeps readers out, so it is on a byte that no file reaches.
bool try_lock(int descriptor) {
    OVERLAPPED position = position_at(std::uint64_t{1} << 62);
    if (LockFileEx(handle_of(descriptor), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &position)) {
        return true;
    }
    errno = GetLastError() == ERROR_LOCK_VIOLATION ? EWOULDBLOCK : ENOLCK;
    return false;
}

bool rename(const Path& from, const Path& to) {
    if (move(from, to, MOVEFILE_REPLACE_EXISTING)) {
        return true;
    }
    const int cause = errno;
    const std::optional<Status> old = status_of_name(to);
    errno = cause;
    return old && old->type == fs::file_type::regular && replace_open_file(from, to);
}

bool remove(const wchar_t* path) {
    return checked(DeleteFileW(path));
}

std::optional<std::uint64_t> free_space(const Path& folder) {
    ULARGE_INTEGER bytes{};
    return checked(GetDiskFreeSpaceExW((folder / "").c_str(), &bytes, nullptr, nullptr))
               ? std::optional<std::uint64_t>(bytes.QuadPart)
               : std::nullopt;
}

void start_write_back(int /*descriptor*/, std::uint64_t /*end*/) {}

// rename() has written through.
void sync_folder(const Path& /*folder*/) {}

}  // namespace quantlane::os
