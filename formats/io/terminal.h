#pragma once

#include <cstddef>
#include <optional>

namespace quantlane {

// The width of standard error, if it is a terminal.
std::optional<std::size_t> terminal_columns();

bool output_is_terminal();

}  // namespace quantlane
