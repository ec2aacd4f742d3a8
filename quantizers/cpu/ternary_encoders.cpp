#include "quantizers/cpu/encoders.h"
#include "quantizers/search/ternary.h"

namespace quantlane::QUANTLANE_BACKEND {

constinit const BlockEncoders ternary_encoders = encoders_of<blocks::Ternary>(blocks::All());

}  // namespace quantlane::QUANTLANE_BACKEND

QUANTLANE_END_KERNELS;
