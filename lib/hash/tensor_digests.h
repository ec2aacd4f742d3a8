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

    // Threads keep within this many bytes of each other, so a file that is larger than memory is read from disk once.
    std::uint64_t window_bytes = std::uint64_t{256} << 20U;
};

// In the order of a manifest. A shard is hashed alone.
std::vector<DigestLine> digest_tensors(const std::filesystem::path& path, const DigestRequest& request);

}  // namespace quantlane
