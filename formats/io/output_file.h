#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "formats/io/temporary_name.h"
#include "formats/io/work_file.h"

namespace quantlane {

// How to tell an earlier output, which is there to be replaced, from a file that was named by mistake.
struct FileKind {
    std::string_view name;       // Completes "a file that is not ...".
    std::string_view extension;  // Either of these is enough. An empty extension matches nothing;
    std::string_view signature;  // empty first bytes match all but a GGUF file.
};
inline constexpr FileKind gguf_kind{"GGUF", ".gguf", "GGUF"};

// A file that gets its name only when it is complete. Until commit(), a file that has the name is untouched.
class OutputFile {
public:
    enum class Staging : std::uint8_t {
        unnamed,    // Leaves nothing even after SIGKILL. Where the file system cannot do it, `named` is used.
        named,      // A hidden file in the same folder.
        resumable,  // A WorkFile, with whatever an earlier run left in it. Where there can be none, `unnamed` is used.
    };

    // Makes `size` bytes, which are zero unless resumed. Refuses a size that cannot fit, one of `inputs`, and any
    // existing path but a writable regular file that is empty or is of this kind. Other outputs are yet to fill
    // `space_promised` bytes.
    OutputFile(std::filesystem::path path, std::uint64_t size, std::span<const std::filesystem::path> inputs,
               Staging staging = Staging::unnamed, std::uint64_t space_promised = 0, const FileKind& kind = gguf_kind);
    OutputFile(std::filesystem::path path, std::uint64_t size, std::span<const std::filesystem::path> inputs,
               const FileKind& kind)
        : OutputFile(std::move(path), size, inputs, Staging::unnamed, 0, kind) {}
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

    // Opens the unfinished file.
    [[nodiscard]] std::filesystem::path staged_path() const;

    [[nodiscard]] bool is_resumable() const { return work_ != nullptr; }
    [[nodiscard]] bool has_earlier_bytes() const { return has_earlier_bytes_; }

    // What the file will take of the disk, beyond what it has.
    [[nodiscard]] std::uint64_t space_needed() const;

    // May run on many threads at once.
    void write(std::uint64_t offset, std::span<const std::byte> bytes);

    // Lets several files reach the disk before any of them gets its name.
    void sync();

    // Syncs, closes and renames.
    void commit();

private:
    void create(Staging staging, std::span<const std::filesystem::path> inputs);
    void set_size(std::uint64_t space_promised);
    void discard();
    void require(bool succeeded, std::string_view action) const;

    std::filesystem::path path_;
    std::filesystem::path folder_;
    std::uint64_t size_;
    std::unique_ptr<WorkFile> work_;
    std::optional<TemporaryName> temporary_;
    std::atomic<std::uint64_t> written_ = 0;
    std::optional<std::uint64_t> written_at_sync_;
    int descriptor_ = -1;
    bool has_earlier_bytes_ = false;
};

}  // namespace quantlane
