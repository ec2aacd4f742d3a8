#pragma once

#include <string>

#include "apps/common/program.h"
#include "lib/vocab/vocabulary.h"

namespace quantlane {

// With the findings that reading the vocabulary made.
Verdict report_summary(const vocab::Vocabulary& vocabulary, bool as_json);

// Those of the libraries that this program runs with.
std::string unicode_versions();

}  // namespace quantlane
