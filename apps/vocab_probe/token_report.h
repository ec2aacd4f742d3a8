#pragma once

#include <string>
#include <string_view>

#include "apps/vocab_probe/options.h"
#include "lib/vocab/vocabulary.h"

namespace quantlane {

// In the form that the options choose.
void report_tokens(const vocab::Vocabulary& vocabulary, const vocab::TokenIds& ids, const ProbeOptions& options);

// In quotes, with escapes for all that a terminal would not show.
std::string in_quotes(std::string_view bytes);

}  // namespace quantlane
