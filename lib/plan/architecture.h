#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "formats/gguf/metadata.h"
#include "lib/plan/roles.h"

namespace quantlane {

// To llama.cpp 9222.
bool is_known_architecture(std::string_view name);
std::string_view known_architectures();  // With one space between them.

// What the choice of types needs to know about a model as a whole. No metadata key is required.
struct Architecture {
    using NameAndRole = std::pair<std::string_view, Role>;

    // A key of `overrides` hides that of `stored`.
    Architecture(const Metadata& stored, const Metadata& overrides, std::span<const NameAndRole> tensors);

    std::string name;                 // Empty if the model states none.
    bool known = false;               // To llama.cpp 9222.
    std::uint64_t blocks = 0;         // As declared, or else as the tensors' names show.
    std::uint64_t experts = 0;        // 0 in a dense model.
    std::uint64_t heads_per_key = 0;  // In block 0. 0 if that has no attention.
    std::uint64_t value_tensors = 0;
    bool tied = true;    // The embedding is also the output head.
    bool large = false;  // Of the 70B class.
};

}  // namespace quantlane
