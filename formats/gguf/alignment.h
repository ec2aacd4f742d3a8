#pragma once

#include <cstdint>

#include "formats/gguf/keys.h"
#include "formats/gguf/metadata.h"

namespace quantlane {

inline constexpr std::uint32_t default_alignment = 32;

inline std::uint32_t alignment_of(const Metadata& metadata) {
    return metadata.get<std::uint32_t>(keys::alignment).value_or(default_alignment);
}

constexpr std::uint64_t align_up(std::uint64_t bytes, std::uint32_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

constexpr std::uint64_t padding_after(std::uint64_t bytes, std::uint64_t alignment) {
    return align_up(bytes, alignment) - bytes;
}

}  // namespace quantlane
