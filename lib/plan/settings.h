// What an output records of its making: the program's version, and options that give the same bytes again.
//
// The options describe the result, not what was typed. So two commands that lead to one plan write one file, and no
// folder, time, thread count or back end appears in it.
#pragma once

#include <string_view>

#include "lib/plan/plan.h"

namespace quantlane {

inline constexpr std::string_view own_key_prefix = "quantlane.";
inline constexpr std::string_view version_key = "quantlane.version";
inline constexpr std::string_view settings_key = "quantlane.settings";  // An array of strings, an argument each.

// Does nothing unless the options name a maker.
void record_settings(Metadata& metadata, const Plan& plan, const Survey& survey);

// Null if the file records none that this version knows.
const Preset* recorded_preset(const Metadata& metadata);

// Whether the file type contradicts the settings, as when llama-quantize has copied them from its input.
bool has_inherited_settings(const Metadata& metadata);

}  // namespace quantlane
