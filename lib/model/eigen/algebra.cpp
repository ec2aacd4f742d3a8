// Compiled once for each instruction set, with `Eigen` defined to another name each time.
//
// The linker keeps one copy of an inline function, so any that is left out of line here, and is not Eigen's, could
// bring wide instructions to a CPU without them. tests/model/check_symbols fails if there is one.
#include "lib/model/algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <cmath>
#include <cstring>
#include <limits>

namespace quantlane::model {
namespace {

using In = Algebra::In;
using Out = Algebra::Out;
using Dense = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Mapped = Eigen::Map<Dense, Eigen::Unaligned, Eigen::OuterStride<>>;

// Inputs get the same type as outputs, which saves compiling each algorithm twice.
template <class Number>
Mapped mapped(const BasicView<Number>& view) {
    return {const_cast<float*>(view.data), static_cast<Eigen::Index>(view.rows),
            static_cast<Eigen::Index>(view.columns), Eigen::OuterStride<>(static_cast<Eigen::Index>(view.stride))};
}

// Unlike `+=`, this does not also compile a second algorithm for tiny matrices.
template <class A, class B>
void accumulate(const A& a, const B& b, Mapped c, float scale) {
    using Product =
        Eigen::internal::generic_product_impl<A, B, Eigen::DenseShape, Eigen::DenseShape, Eigen::GemmProduct>;
    Product::scaleAndAddTo(c, a, b, scale);
}

void add_product(Form form, ConstView a, ConstView b, View c, float scale) {
    Mapped left = mapped(a);
    Mapped right = mapped(b);
    if (form == Form::a_b) {
        accumulate(left, right, mapped(c), scale);
    } else if (form == Form::a_bt) {
        accumulate(left, right.transpose(), mapped(c), scale);
    } else {
        accumulate(left.transpose(), right, mapped(c), scale);
    }
}

void add_gram(ConstView x, View sums) {
    if (x.rows > 0) {
        mapped(sums).selfadjointView<Eigen::Lower>().rankUpdate(mapped(x).transpose());
    }
}

bool cholesky(View a) {
    Mapped matrix = mapped(a);
    // Eigen takes a pivot that is NaN for a positive one.
    return Eigen::internal::llt_inplace<float, Eigen::Lower>::unblocked(matrix) < 0 &&
           std::isfinite(matrix.diagonal().sum());
}

void solve(Inverse inverse, ConstView lower, View b) {
    Mapped triangle = mapped(lower);
    Mapped rows = mapped(b);
    if (inverse == Inverse::plain) {
        triangle.triangularView<Eigen::Lower>().solveInPlace<Eigen::OnTheRight>(rows);
    } else {
        triangle.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(rows);
    }
}

// Element-wise steps go in runs of a fixed length, with the last one padded. On a whole span, Eigen would treat the
// unaligned ends with the C library's functions, which are slower and round differently.
constexpr std::size_t run_length = 16;
using Run = Eigen::Array<float, run_length, 1>;
constexpr float lowest = std::numeric_limits<float>::lowest();

[[gnu::always_inline]] inline Run load(In x, std::size_t at, float padding = 0) {
    if (at + run_length <= x.size()) [[likely]] {
        return Run::Map(&x[at]);
    }
    Run run = Run::Constant(padding);
    std::memcpy(run.data(), &x[at], (x.size() - at) * sizeof(float));
    return run;
}

[[gnu::always_inline]] inline void store(Run run, Out x, std::size_t at) {
    if (at + run_length <= x.size()) [[likely]] {
        Run::Map(&x[at]) = run;
    } else {
        std::memcpy(&x[at], run.data(), (x.size() - at) * sizeof(float));
    }
}

template <class Value>
[[gnu::flatten]] void assign(Out x, const Value& value_at) {
    for (std::size_t at = 0; at < x.size(); at += run_length) {
        store(value_at(at), x, at);
    }
}

template <class Term>
[[gnu::flatten]] float sum_over(In x, const Term& term_at) {
    Run sums = Run::Zero();
    for (std::size_t at = 0; at < x.size(); at += run_length) {
        sums += term_at(at);
    }
    return sums.sum();
}

float largest(In x) {
    Run peaks = Run::Constant(lowest);
    for (std::size_t at = 0; at < x.size(); at += run_length) {
        peaks = peaks.max(load(x, at, lowest));
    }
    return peaks.maxCoeff();
}

// The limits change no sum, and keep subnormal numbers, which are slow on some CPUs, out of the products.
[[gnu::always_inline]] inline Run exponential(const Run& x) {
    return x.max(-60.0F).min(60.0F).exp();
}

float dot(In a, In b) {
    return sum_over(a, [=](std::size_t at) -> Run { return load(a, at) * load(b, at); });
}

void add_scaled(In x, float scale, Out sums) {
    assign(sums, [=](std::size_t at) -> Run { return load(sums, at) + scale * load(x, at); });
}

void add_squares(In x, Out sums) {
    assign(sums, [=](std::size_t at) -> Run { return load(sums, at) + load(x, at).square(); });
}

void normalize(In x, In gain, float epsilon, bool centred, Out result) {
    const auto count = static_cast<float>(x.size());
    const float mean = centred ? sum_over(x, [=](std::size_t at) { return load(x, at); }) / count : 0;
    const float squares = sum_over(x, [=](std::size_t at) -> Run { return (load(x, at, mean) - mean).square(); });
    const float scale = 1 / std::sqrt(squares / count + epsilon);
    assign(result, [=](std::size_t at) -> Run { return (load(x, at) - mean) * scale * load(gain, at); });
}

// The tanh form, by (1 + tanh u) / 2 = 1 / (1 + exp(-2u)).
void gelu(Out x) {
    constexpr float twice_root = 1.5957691216F;  // 2 sqrt(2 / π)
    assign(x, [=](std::size_t at) -> Run {
        const Run value = load(x, at);
        return value / (1 + exponential(-twice_root * value * (1 + 0.044715F * value.square())));
    });
}

void times_silu(In gate, Out x) {
    assign(x, [=](std::size_t at) -> Run {
        const Run value = load(gate, at);
        return load(x, at) * value / (1 + exponential(-value));
    });
}

void softmax(Out x, float scale) {
    const float peak = largest(x);
    assign(x, [=](std::size_t at) { return exponential((load(x, at) - peak) * scale); });
    const float share = 1 / sum_over(x, [=](std::size_t at) { return load(x, at); });
    assign(x, [=](std::size_t at) -> Run { return load(x, at) * share; });
}

void log_softmax(Out x) {
    const float peak = largest(x);
    const float log_sum =
        std::log(sum_over(x, [=](std::size_t at) { return exponential(load(x, at, lowest) - peak); }));
    assign(x, [=](std::size_t at) -> Run { return load(x, at) - peak - log_sum; });
}

// The terms q - p add up to nothing, but with them an error in either normalisation cancels to first order.
float divergence(In log_p, In log_q) {
    return sum_over(log_p, [=](std::size_t at) -> Run {
        const Run a = load(log_p, at);
        const Run b = load(log_q, at);
        const Run p = exponential(a);
        const Run q = exponential(b);
        return p * (a - b) + (q - p);
    });
}

}  // namespace

constinit const Algebra QUANTLANE_ALGEBRA{add_product, add_gram,    cholesky,  solve, dot,
                                          add_scaled,  add_squares, normalize, gelu,  times_silu,
                                          softmax,     log_softmax, divergence};

}  // namespace quantlane::model
