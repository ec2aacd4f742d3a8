#include "quantizers/products/products.h"

#include <algorithm>
#include <stdexcept>

#include "formats/blocks/symmetric.h"
#include "quantizers/products/kernels.h"

namespace quantlane {
namespace {

bool holds_whole_rows(const BlockRows& rows) {
    return rows.length > 0 && rows.type->fits(rows.length) && rows.bytes.size() % rows.row_bytes() == 0;
}

ProductKernel* product_kernel_of(Backend backend) {
    static const std::vector<Backend> available = available_backends();
    if (std::ranges::find(available, backend) == available.end()) {
        throw std::invalid_argument("the back end is not available");
    }
#ifdef QUANTLANE_HAS_avx512
    // The first CPUs with AVX-512 lack VNNI.
    if (backend == Backend::avx512 && __builtin_cpu_supports("avx512vnni")) {
        return avx512::multiply_rows;
    }
#endif
#ifdef QUANTLANE_HAS_avx2
    if (backend != Backend::scalar) {
        return avx2::multiply_rows;
    }
#endif
#ifdef QUANTLANE_HAS_neon
    if (backend == Backend::neon) {
        return neon::multiply_rows;
    }
#endif
    return scalar::multiply_rows;
}

}  // namespace

bool can_multiply(const TensorType& weights, const TensorType& activations) {
    return weights.kind == TypeKind::ternary_planes &&
           (activations == blocks::Q8_K::type || activations == blocks::Q8_0::type);
}

void check_product(const BlockRows& weights, const BlockRows& activations, std::size_t results) {
    if (!can_multiply(*weights.type, *activations.type)) {
        throw std::invalid_argument("a product takes TQ{K}P weights, and Q8_K or Q8_0 activations");
    }
    if (weights.length != activations.length || !holds_whole_rows(weights) || !holds_whole_rows(activations) ||
        results != weights.count() * activations.count()) {
        throw std::invalid_argument("the sizes of a product disagree");
    }
}

void multiply(const BlockRows& weights, const BlockRows& activations, std::span<float> results, Backend backend) {
    check_product(weights, activations, results.size());
    product_kernel_of(backend)(weights, activations, results.data());
}

}  // namespace quantlane
