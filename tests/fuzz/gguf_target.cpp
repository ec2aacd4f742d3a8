// The inspector's lenient listing, from a file and as from a pipe, and then the strict reader.
#include <algorithm>
#include <tuple>

#include "formats/gguf/listing.h"
#include "formats/gguf/values.h"
#include "formats/gguf/writer.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/targets.h"
#include "tests/support/raw_file.h"

namespace quantlane::fuzz {
namespace {

// Its readers trust that a stored value is well formed.
void expect_one_value(const MetadataEntry& entry) {
    std::string_view bytes = entry.bytes;
    std::vector<gguf::ArrayHead> open{{entry.type, 1}};
    while (!open.empty()) {
        if (open.back().length-- == 0) {
            open.pop_back();
            continue;
        }
        const ValueType type = open.back().element_type;
        expect(bytes.size() >= std::max<std::size_t>(gguf::size_of(type), 1), "a value has all its bytes");
        gguf::take_value(type, bytes, [&](auto value) {
            if constexpr (std::is_same_v<decltype(value), gguf::ArrayHead>) {
                open.push_back(value);
            }
        });
    }
    expect(bytes.empty(), "nothing follows a value");
}

void expect_same_when_rewritten(const GgufHeader& header) {
    std::vector<TensorInfo> tensors = header.tensors;
    if (alignment_of(header.metadata) > 4096) {
        return;  // Too slow to pad.
    }
    const GgufLayout layout = lay_out_gguf(header.metadata, tensors);
    const auto path = as_file({reinterpret_cast<const char*>(layout.header.data()), layout.header.size()});
    const GgufListing again = list_gguf(InputFile(path));
    expect(again.metadata == header.metadata, "the writer keeps the metadata");
    expect(std::ranges::equal(again.tensors, tensors,
                              [](const ListedTensor& a, const TensorInfo& b) {
                                  return std::tie(a.name, a.shape, a.type_id, a.offset) ==
                                         std::tie(b.name, b.shape, b.type->id, b.offset);
                              }),
           "the writer keeps the tensors");
}

void run_gguf(std::string_view input) {
    const std::filesystem::path path = as_file(input);
    GgufListing listing = list_gguf(InputFile(path));
    for (const MetadataEntry& entry : listing.metadata.entries()) {
        expect_one_value(entry);
        std::ignore = listing.metadata.get_count(entry.key);
    }
    for (const ListedTensor& tensor : listing.tensors) {
        expect(!tensor.decodable || (tensor.offset <= input.size() && tensor.bytes() <= input.size() - tensor.offset),
               "a decodable tensor lies within the file");
    }

    const GgufListing piped = list_gguf(InputStream(path), StringLists::counted);
    expect(piped.tensors.size() == listing.tensors.size() && (piped.data_start || !listing.data_start),
           "a pipe is read as far as a file");

    const bool all_decodable = std::ranges::all_of(listing.tensors, &ListedTensor::decodable);
    const GgufHeader header = require_sound(std::move(listing));
    expect(all_decodable, "every tensor of a sound file is decodable");
    expect_same_when_rewritten(header);
}

std::vector<std::string> gguf_seeds() {
    using test::RawFile;
    return {
        test::file_with_everything(1).bytes,
        test::file_with_everything(2).bytes,
        test::file_with_everything(3).bytes,
        RawFile(1, 1).text(keys::alignment).u32(4).u32(16).tensor("q4_k", {256}, 12, 0).data(144).bytes,
        RawFile(2, 1)
            .text(keys::tqp_version)
            .u32(4)
            .u32(1)
            .tensor("planes", {256}, 43, 0)
            .tensor("empty", {0, 2}, 1, 0)
            .data(198)
            .bytes,
        RawFile(2, 0).tensor("by its size", {64, 16}, 42, 0).tensor("last", {2}, 30, 288).data(292).bytes,
    };
}

}  // namespace

const Target gguf_target{"gguf", run_gguf, gguf_seeds};

}  // namespace quantlane::fuzz
