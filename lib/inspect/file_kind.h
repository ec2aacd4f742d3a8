#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/inspect/inspected_model.h"

namespace quantlane {

enum class ContentKind : std::uint8_t {
    model,
    diffusion_model,
    projector,
    lora_adapter,
    importance_matrix,
    control_vector,
    vocabulary,
    later_shard,  // Without the first, which has the metadata.
    unknown,
};

ContentKind kind_of(const InspectedModel& model);

std::string_view name_of(ContentKind kind);

// Empty if the file states none.
std::string stated_architecture(const Metadata& metadata);

// The diffusion architecture that the file states or, failing that, that its tensors' names show. Empty if none.
std::string diffusion_architecture(const InspectedModel& model);

}  // namespace quantlane
