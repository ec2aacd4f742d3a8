#include "quantizers/cpu/encoders.h"
#include "quantizers/search/affine.h"
#include "quantizers/search/fp4.h"
#include "quantizers/search/symmetric.h"

namespace quantlane::QUANTLANE_BACKEND {

constinit const BlockEncoders linear_encoders = encoders_of<blocks::Symmetric, blocks::Affine>(blocks::All());

}  // namespace quantlane::QUANTLANE_BACKEND

QUANTLANE_END_KERNELS;
