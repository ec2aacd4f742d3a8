// Which presets the command line names, in either of its two forms. Faults are UsageErrors.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "apps/quantize/options.h"

namespace quantlane {

// `type` is the value of --type, and `words` are the positional arguments after INPUT: [OUTPUT] PRESET [THREADS].
// The named options are in `options` already. Returns THREADS, if it is given and positive.
std::optional<int> read_preset_arguments(const std::optional<std::string>& type, std::span<const std::string> words,
                                         Options& options);

// Tells the user, on standard error, of a part of the command line that has no effect.
void warn(const Options& options, std::string_view text);

}  // namespace quantlane
