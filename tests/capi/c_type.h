#pragma once

#include <quantlane.h>

#include "formats/tensor_type.h"

namespace quantlane::test {

inline quantlane_type c_type(const TensorType& type) {
    return type.id + (type.name == "Q2_0" || type.name == "F8_E4M3" ? QUANTLANE_UPSTREAM : 0);
}

}  // namespace quantlane::test
