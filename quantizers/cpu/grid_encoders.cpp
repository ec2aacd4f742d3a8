#include "quantizers/cpu/encoders.h"
#include "quantizers/cpu/rerounders.h"
#include "quantizers/search/grid.h"

namespace quantlane::QUANTLANE_BACKEND {

constinit const BlockEncoders grid_encoders = encoders_of<blocks::Grid>(blocks::All());
constinit const Rerounders grid_rerounders = rerounders_of<blocks::Grid>(blocks::All());

}  // namespace quantlane::QUANTLANE_BACKEND

QUANTLANE_END_KERNELS;
