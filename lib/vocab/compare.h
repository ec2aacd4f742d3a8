#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/vocab/vocabulary.h"

namespace quantlane::vocab {

enum class Likeness : std::uint8_t {
    identical,
    compatible,  // An id means the same to both models, so one can draft for the other.
    different,
};

struct Difference {
    std::string what;
    std::string first;
    std::string second;
    bool breaks_sharing;
};

struct Comparison {
    Likeness likeness = Likeness::identical;
    std::vector<Difference> differences;
    TokenIds changed_ids;  // Those that both have, with different strings.
};

Comparison compare_vocabularies(const Vocabulary& first, const Vocabulary& second);

}  // namespace quantlane::vocab
