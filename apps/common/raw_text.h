#pragma once

#include <string_view>

namespace quantlane {

// A file or a pipe gets the bytes as they are. A terminal gets whole lines, with escapes for other control characters.
void print_raw(std::string_view bytes);

}  // namespace quantlane
