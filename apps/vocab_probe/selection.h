#pragma once

#include "apps/vocab_probe/options.h"
#include "lib/vocab/vocabulary.h"

namespace quantlane {

// The tokens that the options list, encode, find or dump.
vocab::TokenIds select_tokens(const vocab::Vocabulary& vocabulary, const ProbeOptions& options);

}  // namespace quantlane
