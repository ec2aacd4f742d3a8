#pragma once

#include "apps/common/program.h"
#include "apps/vocab_probe/options.h"

namespace quantlane {

Verdict probe(const ProbeOptions& options);

}  // namespace quantlane
