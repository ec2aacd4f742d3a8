// Each format's rounding with feedback, by its place in the registry.
#pragma once

#include "quantizers/feedback/rounding.h"

namespace quantlane::QUANTLANE_BACKEND {

struct Rerounder {
    void (*round)(Ints* words, int group, int candidate, GroupTrial& trial);
    int group;
    ByEffort<int> candidates;
};

using Rerounders = std::array<Rerounder, tensor_types.size()>;

// These stand beside the grid searches, which take long to compile and are then compiled once.
extern const Rerounders grid_rerounders;

template <class Format, class... Families>
constexpr Rerounder rerounder_of() {
    if constexpr ((std::derived_from<Format, Families> || ...) && requires { Rerounding<Format>::candidates; }) {
        return {&Rerounding<Format>::round, Format::group, Rerounding<Format>::candidates};
    } else {
        return {};
    }
}

template <class... Families, class... Formats>
constexpr Rerounders rerounders_of(FormatList<Formats...> /*registry*/) {
    return {rerounder_of<Formats, Families...>()...};
}

}  // namespace quantlane::QUANTLANE_BACKEND
