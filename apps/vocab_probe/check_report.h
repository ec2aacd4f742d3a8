#pragma once

#include <vector>

#include "apps/common/json_writer.h"
#include "apps/common/program.h"
#include "lib/vocab/vocabulary.h"

namespace quantlane {

Verdict report_check(const vocab::Vocabulary& vocabulary, const std::vector<vocab::Finding>& findings, bool as_json);

// The parts of that report which the summary has too. Warnings alone are fine.
void print_findings(const std::vector<vocab::Finding>& findings);
void write_findings(JsonWriter& json, const std::vector<vocab::Finding>& findings);
Verdict verdict_of(const std::vector<vocab::Finding>& findings);

}  // namespace quantlane
