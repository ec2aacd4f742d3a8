#include "lib/pipeline/provenance.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "formats/gguf/keys.h"
#include "lib/pipeline/checksum.h"
#include "lib/pipeline/prepared_blocks.h"

namespace quantlane {
namespace {

constexpr std::string_view hash_version_key = "quantlane.hash.version";
constexpr std::uint32_t hash_version = 1;

auto keyed_hashes(auto& provenance) {
    using Entry = std::pair<std::string_view, decltype(&provenance.data.source)>;
    return std::array{Entry{keys::source_header_hash, &provenance.fingerprint.source_header},
                      Entry{"quantlane.hash.source_data", &provenance.data.source},
                      Entry{"quantlane.hash.imatrix", &provenance.fingerprint.imatrix},
                      Entry{"quantlane.hash.estimates", &provenance.fingerprint.estimates},
                      Entry{"quantlane.hash.settings", &provenance.fingerprint.settings},
                      Entry{"quantlane.hash.data", &provenance.data.output}};
}

// Sums, so that it does not matter how the source is ordered or split.
std::uint64_t hash_source_header(const Source& source) {
    std::uint64_t hash = 0;
    for (const MetadataEntry& entry : source.metadata().entries()) {
        hash += hash_values(entry.bytes, hash_values(entry.key, static_cast<std::uint64_t>(entry.type)));
    }
    for (const TensorInfo& tensor : source.tensors()) {
        hash += hash_values(tensor.shape, hash_values(tensor.type->name, hash_values(tensor.name)));
    }
    return hash;
}

}  // namespace

void DataHashes::add(std::string_view tensor_name, const Tally& tally) {
    source += hash_values(tensor_name, tally.source_hash);
    output += hash_values(tensor_name, tally.hash);
}

Fingerprint fingerprint_of(const Source& source, const Plan& plan, Effort effort) {
    // The header has every tensor's type, the options and the program's version.
    Fingerprint fingerprint{.source_header = hash_source_header(source),
                            .settings = hash_bytes(plan.layout.header, static_cast<std::uint64_t>(effort))};
    for (const PlannedTensor& tensor : plan.tensors) {
        fingerprint.imatrix += tensor.prepared != nullptr ? tensor.prepared->hash : 0;
        if (tensor.estimated_importance != nullptr) {
            fingerprint.estimates += hash_values(*tensor.estimated_importance, hash_values(tensor.output.name));
        } else if (!tensor.importance.empty()) {
            fingerprint.imatrix += hash_values(tensor.importance, hash_values(tensor.output.name));
        }
    }
    return fingerprint;
}

void record(const Provenance& provenance, Metadata& metadata) {
    metadata.erase(hash_version_key);
    metadata.set(hash_version_key, hash_version);
    for (const auto& [key, hash] : keyed_hashes(provenance)) {
        metadata.erase(key);
        metadata.set(key, fmt::format("{:016x}", *hash));
    }
}

std::optional<Provenance> recorded_in(const Metadata& metadata) {
    Provenance provenance;
    for (const auto& [key, hash] : keyed_hashes(provenance)) {
        const std::string_view text = metadata.get<std::string_view>(key).value_or("");
        if (std::from_chars(text.begin(), text.end(), *hash, 16).ec != std::errc()) {
            return std::nullopt;
        }
    }
    return metadata.get<std::uint32_t>(hash_version_key) == hash_version ? std::optional(provenance) : std::nullopt;
}

// The earlier causes also change the later hashes.
std::string_view describe_change(const Fingerprint& before, const Fingerprint& now) {
    if (before.source_header != now.source_header) {
        return "the source has changed";
    }
    if (before.imatrix != now.imatrix) {
        return before.settings == now.settings ? "the imatrix has changed" : "the imatrix or the settings have changed";
    }
    if (before.settings != now.settings) {
        return "the settings or the program's version have changed";
    }
    return before.estimates != now.estimates ? weights_changed : "";
}

}  // namespace quantlane
