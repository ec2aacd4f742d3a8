#include "formats/safetensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_set>

#include "formats/file_cursor.h"
#include "formats/gguf/limits.h"
#include "formats/json.h"
#include "formats/wrong_format.h"

namespace quantlane {
namespace {

constexpr std::uint64_t longest_header = 100'000'000;  // The format's own limit.
constexpr std::size_t longest_shape = 64;              // As in NumPy.
constexpr std::string_view download_again = "download the file again";

struct Dtype {
    std::string_view name;
    std::uint64_t bits;
};

constexpr auto dtypes = std::to_array<Dtype>({
    {"F64", 64},    {"I64", 64},        {"U64", 64},        {"C64", 64},    {"F32", 32},    {"I32", 32},
    {"U32", 32},    {"F16", 16},        {"BF16", 16},       {"I16", 16},    {"U16", 16},    {"BOOL", 8},
    {"I8", 8},      {"U8", 8},          {"F8_E4M3", 8},     {"F8_E5M2", 8}, {"F8_E8M0", 8}, {"F6_E2M3", 6},
    {"F6_E3M2", 6}, {"F8_E4M3FNUZ", 8}, {"F8_E5M2FNUZ", 8}, {"F4", 4},
});

std::string read_header(const InputFile& file) {
    std::uint64_t length = 0;
    if (file.size() >= sizeof length) {
        file.read(0, std::as_writable_bytes(std::span(&length, 1)));
    }
    if (length == 0 || length > longest_header) {
        fail_wrong_format(file, fmt::format("a safetensors file with a header of at most {} bytes", longest_header));
    }
    if (length > file.size() - sizeof length) {
        fail_truncated(file, "the header", length + sizeof length);
    }
    std::string header(length, '\0');
    file.read(sizeof length, std::as_writable_bytes(std::span(header)));
    return header;
}

std::vector<std::uint64_t> counts_of(const Json& tensor, std::string_view key) {
    const Json list = tensor[key];
    if (!list.is_array()) {
        tensor.refuse(fmt::format("has no list named {}", key), download_again);
    }
    std::vector<std::uint64_t> counts;
    for (const Json& count : list) {
        if (counts.size() == longest_shape) {
            tensor.refuse(fmt::format("has more numbers in {} than the limit of {}", key, longest_shape),
                          download_again);
        }
        counts.push_back(count.count());
    }
    return counts;
}

std::uint64_t bits_of(const Json& tensor, std::string_view name) {
    for (const Dtype& dtype : dtypes) {
        if (dtype.name == name) {
            return dtype.bits;
        }
    }
    tensor.refuse(fmt::format("has the unknown dtype {}", name), "save the model as F32, F16 or BF16");
}

std::uint64_t bytes_of(const Json& tensor, const SafetensorsEntry& entry) {
    std::uint64_t bits = bits_of(tensor, entry.dtype);
    if (!gguf::is_within_weight_limit(entry.shape)) {
        tensor.refuse("has a shape whose size overflows the limit of 2^56 values", download_again);
    }
    for (const std::uint64_t extent : entry.shape) {
        bits *= extent;
    }
    if (bits % 8 != 0) {
        tensor.refuse(fmt::format("has {} bits, which is not a whole number of bytes", bits), download_again);
    }
    return bits / 8;
}

// The offset still counts from the start of the data.
SafetensorsEntry entry_of(const Json& tensor) {
    SafetensorsEntry entry{std::string(tensor.key()), std::string(tensor["dtype"].text()), counts_of(tensor, "shape")};
    entry.bytes = bytes_of(tensor, entry);
    const std::vector<std::uint64_t> range = counts_of(tensor, "data_offsets");
    if (range.size() != 2 || range[1] < range[0] || range[1] - range[0] != entry.bytes) {
        tensor.refuse(fmt::format("has data_offsets {}, but {} values of shape {} take {} bytes", range, entry.dtype,
                                  entry.shape, entry.bytes),
                      download_again);
    }
    entry.offset = range[0];
    return entry;
}

}  // namespace

std::vector<SafetensorsEntry> read_safetensors(const InputFile& file) {
    const std::string text = read_header(file);
    const Json header = Json::parse(text, file.path());

    std::vector<SafetensorsEntry> entries;
    std::unordered_set<std::string_view> names;
    for (const Json& tensor : header) {
        if (!names.insert(tensor.key()).second) {
            tensor.refuse("is listed twice", download_again);
        }
        if (tensor.key() != "__metadata__") {
            entries.push_back(entry_of(tensor));
        }
    }
    std::sort(entries.begin(), entries.end(), [](const SafetensorsEntry& a, const SafetensorsEntry& b) {
        return std::tie(a.offset, a.bytes, a.name) < std::tie(b.offset, b.bytes, b.name);
    });

    const std::uint64_t data_start = sizeof(std::uint64_t) + text.size();
    std::uint64_t covered = 0;
    for (SafetensorsEntry& entry : entries) {
        if (entry.offset != covered) {
            fail_damaged(
                file, fmt::format("tensor {}: {}: its data starts at {}, but the data before it ends at {}", entry.name,
                                  entry.offset < covered ? "overlap" : "gap", entry.offset, covered));
        }
        entry.offset += data_start;
        covered += entry.bytes;
    }
    const std::uint64_t data_bytes = file.size() - data_start;
    if (covered > data_bytes) {
        fail_truncated(file, "the tensor data", data_start + covered);
    }
    if (covered < data_bytes) {
        fail_damaged(file, fmt::format("{} bytes follow the last tensor", data_bytes - covered));
    }
    return entries;
}

}  // namespace quantlane
