// Quantities as people read them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace quantlane {

std::string format_bytes(std::uint64_t bytes);                          // 1.5 MiB
std::string format_count(double count);                                 // 124.4 M
std::string format_duration(double seconds);                            // 0.25 s, or 3 min 07 s
std::string format_plural(std::uint64_t count, std::string_view noun);  // 1 thread, 2 threads
std::string format_shape(std::span<const std::uint64_t> shape);         // 768 x 2304

}  // namespace quantlane
