// The one GGUF parser. It reads as far as it can and lists what is wrong; formats/gguf/reader.h is its strict form.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "formats/gguf/reader.h"
#include "formats/io/input_stream.h"

namespace quantlane {

inline constexpr std::string_view gguf_magic = "GGUF";

// Its `type` is null if the id is unknown or ambiguous, and may be a foreign one. Its `offset` means something only
// if the listing has a `data_start`.
struct ListedTensor : TensorInfo {
    std::uint32_t type_id = 0;
    bool ambiguous = false;
    std::optional<std::uint64_t> size{};  // In bytes without padding, if the type tells.
    bool decodable = false;               // The type is registered, and the bytes are all in the file and its own.
};

// Arrays of strings, such as the tokens, are most of a header, and keeping them takes most of the time to read it.
enum class StringLists : std::uint8_t { kept, counted };

struct GgufListing {
    std::string name;                        // Of the file, for messages.
    std::optional<std::uint64_t> file_size;  // Not of a pipe.
    std::uint32_t version = 0;
    bool big_endian = false;  // `metadata` is little-endian either way.
    std::uint64_t declared_tensors = 0;
    std::uint64_t declared_keys = 0;
    Metadata metadata;
    std::map<std::string, std::uint64_t> counted_lists;  // Lengths by key. These are not in `metadata`.
    std::vector<ListedTensor> tensors;
    std::uint32_t alignment = default_alignment;
    std::optional<std::uint64_t> data_start;  // Known once the whole header is read.

    std::vector<Error> damage;       // Only the first few, if there is much.
    std::vector<Error> unsupported;  // One for each type id that cannot be decoded, up to a few hundred.

    void add_damage(const Error& fault);
};

// These throw only if the input is no GGUF file of a known version. A later shard has no keys::tqp_version of its
// own, so it is given the first shard's metadata.
GgufListing list_gguf(const InputFile& file, const Metadata* first_shard = nullptr,
                      StringLists lists = StringLists::kept);
GgufListing list_gguf(const InputStream& stream, StringLists lists = StringLists::kept);

// Throws the listing's first fault, if it has one.
GgufHeader require_sound(GgufListing listing);

}  // namespace quantlane
