// The operating system's calls, on which the rest of this folder is built. posix/ and windows/ each define them, and
// also what terminal.h declares. A call that fails gives false, -1 or nothing, and sets errno.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

namespace quantlane::os {

using Path = std::filesystem::path;

// These give a descriptor. An open file can still be read, renamed and removed by others.
int open_file(const Path& path);  // For reading. It does not wait, even for a named pipe.
int open_pipe(const Path& path);
int open_standard_input();
int open_or_create(const Path& path);  // It does not follow a link.
int create_new(const Path& path);
int create_unnamed(const Path& folder);  // Only some file systems of Linux can.
int duplicate(int descriptor);
bool close(int descriptor);

Path path_of_unnamed(int descriptor);
bool name_unnamed(int descriptor, const Path& name);

struct Status {
    std::filesystem::file_type type;
    std::filesystem::perms permissions;
    std::uint64_t size;
    std::uint64_t bytes_on_disk;
    std::uint64_t names;
    std::uint64_t device;
    std::uint64_t number_on_device;
};
std::optional<Status> status_of(int descriptor);
std::optional<Status> status_of_name(const Path& path);  // Of a link, not of its target.
bool is_writable(const Path& path);
void set_permissions(int descriptor, std::filesystem::perms permissions);

// These may move fewer bytes than asked, and give the count. Those with an offset may run on many threads at once.
std::int64_t read_some(int descriptor, std::span<std::byte> bytes);
std::int64_t read_some_at(int descriptor, std::uint64_t offset, std::span<std::byte> bytes);
std::int64_t write_some_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes);

bool resize(int descriptor, std::uint64_t size);
bool sync(int descriptor);

// The lock ends with the last duplicate of the descriptor. If another has it, errno is EWOULDBLOCK.
bool try_lock(int descriptor);

bool rename(const Path& from, const Path& to);  // Replaces a file.
bool remove(const Path::value_type* path);      // Safe in a signal handler.

std::optional<std::uint64_t> free_space(const Path& folder);
std::optional<std::uint64_t> file_size_limit();

// Hints, which not every system takes.
void start_write_back(int descriptor, std::uint64_t end);
void sync_folder(const Path& folder);
void prefer_huge_pages(std::span<std::byte> memory);
void raise_open_file_limit();

// `last_words` runs before Ctrl-C or the like ends the program. It can neither lock nor allocate.
void on_interruption(void (*last_words)());

// Both are safe in a signal handler.
void write_to_standard_error(std::string_view text);
bool standard_error_is_terminal();

}  // namespace quantlane::os
