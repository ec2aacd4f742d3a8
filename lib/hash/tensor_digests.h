// Digests of a GGUF file's tensor data, as llama-gguf-hash defines them: stored bytes, without padding or metadata.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/hash/digest.h"

namespace quantlane {

struct DigestLine {
    DigestKind kind;
    std::optional<std::string> tensor;  // Without one, it is of all the tensors' bytes, joined in the header's order.
    std::string digest{};
};

struct DigestRequest {
    std::set<DigestKind> of_each_tensor;
    std::set<DigestKind> of_all_tensors;
    std::uint64_t chunk_bytes = 1U << 19U;  // They stay in a core's L2 cache from the read to the last digest.
};

// In the order of a manifest. A shard is hashed alone.
std::vector<DigestLine> digest_tensors(const std::filesystem::path& path, const DigestRequest& request);

}  // namespace quantlane
