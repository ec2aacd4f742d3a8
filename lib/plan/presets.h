#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "formats/tensor_type.h"

namespace quantlane {

// What `--type` names: a base type, and the types of the two tensors that matter most. lib/plan/mix.cpp has the rest.
struct Preset {
    std::string_view name;
    std::optional<std::uint32_t> file_type;  // The value of general.file_type.
    const TensorType* base = nullptr;
    const TensorType* head = nullptr;
    const TensorType* embedding = nullptr;
    std::string_view alias{};
    bool copies = false;  // COPY: each tensor keeps its type unless a rule names another.
};

// All but COPY.
std::span<const Preset> presets();

// By name or alias in any letter case, or by file type. Null if there is none.
const Preset* find_preset(std::string_view name);

// The same, but an unknown name is an Error about `subject` that lists the known ones.
const Preset& preset_named(std::string_view name, std::string_view subject = "--type");

// In a model of ordinary shape.
bool needs_imatrix(const Preset& preset);

}  // namespace quantlane
