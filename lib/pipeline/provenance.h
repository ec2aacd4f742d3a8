// What a file was made from, as hashes that its metadata records. docs/batches.md defines them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/gguf/metadata.h"
#include "lib/pipeline/tally.h"
#include "lib/plan/plan.h"
#include "quantizers/codec.h"

namespace quantlane {

// All that decides a file's bytes, apart from the source's weights. It is known before they are read.
struct Fingerprint {
    std::uint64_t source_header = 0;
    std::uint64_t imatrix = 0;
    std::uint64_t settings = 0;
    std::uint64_t estimates = 0;  // Of importance, which come from the source's norms.

    bool operator==(const Fingerprint&) const = default;
};

// Of some tensors' bytes, in the source and in the output. Those of a model's shards add up to the whole model's.
struct DataHashes {
    std::uint64_t source = 0;
    std::uint64_t output = 0;

    void add(std::string_view tensor_name, const Tally& tally);
    bool operator==(const DataHashes&) const = default;
};

struct Provenance {
    Fingerprint fingerprint;
    DataHashes data;
};

// More than record() adds to a header, even with its padding.
inline constexpr std::uint64_t provenance_bytes = 512;

Fingerprint fingerprint_of(const Source& source, const Plan& plan, Effort effort);

// The keys come last, and their size does not depend on their values.
void record(const Provenance& provenance, Metadata& metadata);
std::optional<Provenance> recorded_in(const Metadata& metadata);

// Such as "the imatrix has changed". Empty if the two are equal.
std::string_view describe_change(const Fingerprint& before, const Fingerprint& now);
inline constexpr std::string_view weights_changed = "the source's weights have changed";

}  // namespace quantlane
