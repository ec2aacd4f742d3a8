#pragma once

#include "apps/common/program.h"
#include "lib/vocab/vocabulary.h"

namespace quantlane {

// It is a fault if the two do not share a vocabulary.
Verdict report_comparison(const vocab::Vocabulary& first, const vocab::Vocabulary& second, bool as_json);

}  // namespace quantlane
