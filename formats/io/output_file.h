#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "formats/io/temporary_name.h"

namespace quantlane {

// A file that gets its name only when it is complete. Until commit(), a file that has the name is untouched.
class OutputFile {
public:
    enum class Staging : std::uint8_t {
        unnamed,  // Leaves nothing even after SIGKILL. Where the file system cannot do it, `named` is used.
        named,    // A hidden file in the same folder.
    };

    // Makes `size` zero bytes. Refuses a size that cannot fit, one of `inputs`, and any existing path but a writable
    // regular file that is empty or is GGUF by name or content.
    OutputFile(std::filesystem::path path, std::uint64_t size, std::span<const std::filesystem::path> inputs,
               Staging staging = Staging::unnamed);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

    // Opens the unfinished file.
    [[nodiscard]] std::filesystem::path staged_path() const;

    // May run on many threads at once.
    void write(std::uint64_t offset, std::span<const std::byte> bytes);

    // Syncs, closes and renames.
    void commit();

private:
    void create(Staging staging);
    void set_size(std::uint64_t size);
    void discard();
    void require(bool succeeded, std::string_view action) const;

    std::filesystem::path path_;
    std::filesystem::path folder_;
    std::optional<TemporaryName> temporary_;
    std::atomic<std::uint64_t> written_ = 0;
    int descriptor_ = -1;
};

}  // namespace quantlane
