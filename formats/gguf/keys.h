// The metadata keys that more than one part of the program knows.
#pragma once

#include <string_view>

namespace quantlane::keys {

inline constexpr std::string_view alignment = "general.alignment";
inline constexpr std::string_view architecture = "general.architecture";
inline constexpr std::string_view file_type = "general.file_type";
inline constexpr std::string_view kind_of_file = "general.type";
inline constexpr std::string_view quantization_version = "general.quantization_version";

inline constexpr std::string_view split_index = "split.no";
inline constexpr std::string_view split_count = "split.count";
inline constexpr std::string_view split_tensor_count = "split.tensors.count";

// Every shard that `quantize` writes has it.
inline constexpr std::string_view source_header_hash = "quantlane.hash.source_header";

// Says that the type ids which TQ{K}P shares with other types mean TQ{K}P in this file.
inline constexpr std::string_view tqp_version = "quantlane.tqp.version";

}  // namespace quantlane::keys
