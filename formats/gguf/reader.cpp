#include "formats/gguf/reader.h"

#include <algorithm>
#include <string>

#include "formats/gguf/listing.h"

namespace quantlane {

bool has_gguf_magic(const InputFile& file) {
    return file.read_start(gguf_magic.size()) == gguf_magic;
}

GgufHeader require_sound(GgufListing listing) {
    if (listing.big_endian) {
        throw Error(listing.name, "is a big-endian GGUF file, which only gguf-inspect reads",
                    "use the little-endian file of this model");
    }
    for (const std::vector<Error>* faults : {&listing.damage, &listing.unsupported}) {
        if (!faults->empty()) {
            throw Error(faults->front());
        }
    }
    GgufHeader header{listing.version, std::move(listing.metadata), {}};
    header.tensors.reserve(listing.tensors.size());
    for (TensorInfo& tensor : listing.tensors) {
        header.tensors.push_back(std::move(tensor));
    }
    return header;
}

GgufHeader read_gguf(const InputFile& file) {
    return require_sound(list_gguf(file));
}

}  // namespace quantlane
