// The manifest of llama-gguf-hash: a line for each digest, with its kind, its value, and FILE or FILE:TENSOR.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lib/hash/tensor_digests.h"

namespace quantlane {

// Without a line feed, and safe to print.
std::string manifest_line(const DigestLine& line, const std::filesystem::path& file);

enum class DigestMatch : std::uint8_t {
    same,
    different,
    not_in_file,      // The line has the manifest's digest.
    not_in_manifest,  // A tensor that no line covers.
};

struct CheckedLine {
    DigestLine line;
    DigestMatch match;
};

class Manifest {
public:
    // A line that is not blank, a # comment or a digest is an Error.
    explicit Manifest(const std::filesystem::path& path);

    // Checks all the lines about `file`, or those of `kinds` if that is not empty. It is an Error if there are none.
    // Lines are found by the path as it is given, or else by the file's name.
    [[nodiscard]] std::vector<CheckedLine> check(const std::filesystem::path& file, const std::set<DigestKind>& kinds,
                                                 bool with_tensors) const;

private:
    struct Entry {
        DigestKind kind;
        std::string digest;
        std::string subject;
    };

    [[nodiscard]] std::string listed_path_of(const std::filesystem::path& file) const;
    [[nodiscard]] std::vector<DigestLine> lines_about(const std::filesystem::path& file) const;

    std::filesystem::path path_;
    std::vector<Entry> entries_;
};

}  // namespace quantlane
