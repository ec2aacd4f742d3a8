#pragma once

#include <cstdint>
#include <string_view>

namespace quantlane {

// The bytes in 4096, 500M, 1.5GB or 256MiB, in any letter case. K, M, G and T are powers of `kilo`, by default as for
// llama-gguf-split and download sites; KiB to TiB are powers of 1024. Anything else, or zero, is a UsageError.
std::uint64_t parse_size(std::string_view text, std::string_view option, double kilo = 1000);

}  // namespace quantlane
