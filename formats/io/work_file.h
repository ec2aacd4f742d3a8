#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "formats/io/temporary_name.h"

namespace quantlane {

// Unfinished work that outlives a kill: a hidden file beside an output, under a name that the next run finds again.
// One process holds it at a time. A new one is removed when this object goes, but by no signal. One that an earlier
// run left is removed only when it has served, so that no mishap costs more than the run that it happens to.
class WorkFile {
public:
    // .OUTPUT.KIND
    static std::filesystem::path path_for(const std::filesystem::path& output, std::string_view kind);

    // Opens the file as it was left, or makes it. It is an Error if another run holds it, or if it is one of `inputs`.
    // Gives null if it cannot be opened or locked.
    static std::unique_ptr<WorkFile> hold(const std::filesystem::path& output, std::string_view kind,
                                          std::span<const std::filesystem::path> inputs);

    WorkFile(std::filesystem::path path, int locked_descriptor);
    WorkFile(const WorkFile&) = delete;
    WorkFile& operator=(const WorkFile&) = delete;
    ~WorkFile();

    [[nodiscard]] const std::filesystem::path& path() const { return name_.path(); }
    [[nodiscard]] int descriptor() const { return descriptor_; }

    // Returns false on failure, and sets errno.
    bool rename_to(const std::filesystem::path& output);

    // The file goes with this object, even if it is an earlier run's.
    void mark_as_served() { inherited_ = false; }

private:
    TemporaryName name_;
    int descriptor_;
    bool inherited_;
};

// Writes all of `bytes`, or returns false and sets errno.
bool write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes);

// A batch of split outputs holds more files open than the usual soft limit of 1024 allows.
void allow_many_open_files();

}  // namespace quantlane
