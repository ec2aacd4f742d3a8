#pragma once

#include <cstddef>
#include <optional>

namespace quantlane {

// Makes them carry UTF-8 and binary data unchanged, which Windows does not by itself.
void prepare_standard_streams();

// The width of standard error, if it is a terminal.
std::optional<std::size_t> terminal_columns();

bool output_is_terminal();

}  // namespace quantlane
