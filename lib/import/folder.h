#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/io/input_file.h"
#include "formats/json.h"
#include "lib/vocab/text.h"

namespace quantlane::checkpoint {

// A checkpoint's folder. It remembers which files were opened.
class Folder {
public:
    static constexpr std::uint64_t largest_file = 128U << 20U;  // Of those read whole. Real tokenizers reach 35 MB.

    explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] const std::vector<std::filesystem::path>& opened() const { return opened_; }

    // A broken link counts, so that opening it is an error and a half-downloaded checkpoint is not misread.
    [[nodiscard]] bool has(const std::filesystem::path& name) const;

    // Sorted, and relative to this folder.
    [[nodiscard]] std::vector<std::filesystem::path> list(const std::filesystem::path& subfolder = {}) const;

    InputFile open(const std::filesystem::path& name);
    std::string read_bytes(const std::filesystem::path& name, std::uint64_t largest = largest_file);

    // Without a byte-order mark, and with LF for CRLF.
    std::string read_text(const std::filesystem::path& name, std::uint64_t largest = largest_file);

    // Absent if the file is.
    Json read_json(const std::filesystem::path& name);

    [[noreturn]] void refuse(std::string_view cause, std::string_view remedy) const;

    // Says that the file is not `expected`, and what it looks like.
    [[noreturn]] void refuse_format(const std::filesystem::path& name, std::string_view expected) const;

private:
    std::filesystem::path path_;
    std::vector<std::filesystem::path> opened_;
};

// In any letter case. `extension` is in lower case, with its dot.
bool has_extension(const std::filesystem::path& path, std::string_view extension);

using vocab::replace_all;

}  // namespace quantlane::checkpoint
