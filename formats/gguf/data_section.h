#pragma once

#include <cstdint>
#include <optional>

#include "formats/gguf/listing.h"

namespace quantlane {

// The second half of parsing. Gives the tensors their types and their places in the file, and lists what is wrong.
// `header_bytes` is absent if the header could not be read to its end. `model` may hold keys::tqp_version.
void place_tensors(GgufListing& listing, std::optional<std::uint64_t> header_bytes, const Metadata& model);

}  // namespace quantlane
