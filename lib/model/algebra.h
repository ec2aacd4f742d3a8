// Dense algebra on one thread: the only way to Eigen. lib/model/dense.h spreads it over threads.
//
// There is one table for each instruction set. Their results differ in the last bits, but depend on nothing else.
#pragma once

#include <cstdint>
#include <span>

#include "lib/model/matrix.h"

namespace quantlane::model {

// Which factor of a product is transposed.
enum class Form : std::uint8_t { a_b, a_bt, at_b };

// For a lower triangle L: B L⁻¹ or B L⁻ᵀ. The transposed one and then the plain one give B (L Lᵀ)⁻¹.
enum class Inverse : std::uint8_t { plain, transposed };

struct Algebra {
    using In = std::span<const float>;
    using Out = std::span<float>;

    // c += scale × the product. `c` overlaps neither factor.
    void (*add_product)(Form form, ConstView a, ConstView b, View c, float scale);

    // The lower triangle of `sums` += xᵀ x. Here and below, the upper triangle is neither read nor written.
    void (*add_gram)(ConstView x, View sums);

    // Replaces the lower triangle of A by L, where L Lᵀ = A. False if A is not positive definite, which spoils it.
    // It is not blocked, so it suits a few hundred rows at most.
    bool (*cholesky)(View a);

    // Multiplies `b` from the right by the inverse.
    void (*solve)(Inverse inverse, ConstView lower, View b);

    // The spans of one call have one length.
    float (*dot)(In a, In b);
    void (*add_scaled)(In x, float scale, Out sums);
    void (*add_squares)(In x, Out sums);

    // gain × x / sqrt(mean(x²) + epsilon), after subtracting the mean if `centred`. `result` may be `x`.
    void (*normalize)(In x, In gain, float epsilon, bool centred, Out result);

    void (*gelu)(Out x);
    void (*times_silu)(In gate, Out x);
    void (*softmax)(Out x, float scale);  // Of scale × x, for a positive scale.
    void (*log_softmax)(Out x);

    // KL(P ‖ Q) in nats, from the two log-probabilities.
    float (*divergence)(In log_p, In log_q);
};

// A build need not have them all: algebra_for() in lib/model/dense.h picks one.
extern const Algebra baseline_algebra;
extern const Algebra avx2_algebra;
extern const Algebra avx512_algebra;

}  // namespace quantlane::model
