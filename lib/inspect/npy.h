#pragma once

#include <filesystem>

#include "lib/inspect/inspected_model.h"

namespace quantlane {

// Writes a decodable tensor as a NumPy array in PyTorch's order: float32, except that integers and F64 keep their type.
void write_npy(const InspectedModel& model, const InspectedTensor& tensor, const std::filesystem::path& path);

}  // namespace quantlane
