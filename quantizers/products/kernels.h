// What each CPU back end gives to products.cpp.
#pragma once

#include "quantizers/products/products.h"

namespace quantlane {

// multiply(), with its arguments checked.
using ProductKernel = void(const BlockRows& weights, const BlockRows& activations, float* results);

namespace scalar {
ProductKernel multiply_rows;
}
namespace avx2 {
ProductKernel multiply_rows;
}
namespace avx512 {
ProductKernel multiply_rows;
}
namespace neon {
ProductKernel multiply_rows;
}

}  // namespace quantlane
