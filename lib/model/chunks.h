// Text as a model takes it: chunks of equal length, each of which starts with no context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lib/source/source.h"

namespace quantlane::model {

struct Chunks {
    std::size_t length = 1;
    std::vector<std::uint32_t> tokens;

    [[nodiscard]] std::size_t count() const { return tokens.size() / length; }
    [[nodiscard]] Chunks slice(std::size_t first, std::size_t chunks) const;

    // Consecutive slices of about 16,384 tokens, for work whose memory is not to grow with the text.
    [[nodiscard]] std::vector<Chunks> rounds() const;

    bool operator==(const Chunks&) const = default;
};

inline constexpr std::size_t shortest_chunk = 8;
inline constexpr std::size_t longest_chunk = 1 << 17;

struct Chunking {
    std::optional<std::size_t> length{};  // By default 512, or the model's context if that is shorter.
    std::optional<std::size_t> most{};    // Chunks. By default all.
};

struct Text {
    std::string name;  // For messages.
    std::string content;
};

// Reads a file, a pipe, or standard input for "-". Drops a byte-order mark, the CR of each CRLF and one last line
// feed. Text that is empty, binary or not UTF-8 is an Error.
Text read_text(const std::filesystem::path& path);

// Cuts as llama.cpp's tools do: special tokens are plain text, the remainder is dropped, and BOS replaces the first
// token of each chunk if the vocabulary asks for one. Less than one chunk is an Error, and so is a model that
// describe() refuses.
Chunks cut_into_chunks(const Text& text, const Source& source, const Chunking& chunking = {});

}  // namespace quantlane::model
