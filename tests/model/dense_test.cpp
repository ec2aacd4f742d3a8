// The algebra of each instruction set, against plain loops in doubles.
#include "lib/model/dense.h"

#include <algorithm>
#include <cmath>

#include "quantizers/random.h"
#include "tests/support/catch.h"

namespace quantlane::test {
namespace {

using model::Form;
using model::Machine;
using model::Matrix;

Matrix random_matrix(std::size_t m, std::size_t n, std::uint64_t seed) {
    Matrix matrix(m, n);
    Random random(seed);
    for (float& value : matrix.values()) {
        value = 2 * random.uniform() - 1;
    }
    return matrix;
}

// The largest difference from expected(row, column), over the corners and some seeded places.
template <class Expected>
double sampled_error(const Matrix& matrix, const Expected& expected) {
    Random random(7);
    double largest = 0;
    for (int sample = 0; sample < 300; ++sample) {
        const std::size_t row = sample < 4 ? sample / 2 * (matrix.rows() - 1) : random.bits() % matrix.rows();
        const std::size_t column = sample < 4 ? sample % 2 * (matrix.columns() - 1) : random.bits() % matrix.columns();
        const double error = std::abs(matrix.row(row)[column] - expected(row, column));
        largest = std::isnan(error) ? INFINITY : std::max(largest, error);
    }
    return largest;
}

template <class Term>
double series(std::size_t count, const Term& term) {
    double sum = 0;
    for (std::size_t k = 0; k < count; ++k) {
        sum += term(k);
    }
    return sum;
}

TEST_CASE("products of every form are right across the ends of tiles, on any number of threads") {
    const Backend backend = GENERATE(from_range(available_backends()));
    const Form form = GENERATE(Form::a_b, Form::a_bt, Form::at_b);
    const std::size_t rows = GENERATE(1, 257);
    const std::size_t columns = 401;
    const std::size_t depth = 19;
    CAPTURE(backend, form, rows);
    const Matrix a = form == Form::at_b ? random_matrix(depth, rows, 1) : random_matrix(rows, depth, 1);
    const Matrix b = form == Form::a_bt ? random_matrix(columns, depth, 2) : random_matrix(depth, columns, 2);
    const Matrix bias = random_matrix(1, columns, 3);
    const Matrix before = random_matrix(rows, columns, 4);
    const auto product_on = [&](int threads) {
        Matrix c = before;
        multiply(Machine{backend, threads}, {form, a.view(), b.view(), c.view(), true, -2, bias.values()});
        return c;
    };
    const auto expected = [&](std::size_t i, std::size_t j) {
        return before.row(i)[j] + bias.row(0)[j] - 2 * series(depth, [&](std::size_t k) {
                                                       return (form == Form::at_b ? a.row(k)[i] : a.row(i)[k]) *
                                                              (form == Form::a_bt ? b.row(j)[k] : b.row(k)[j]);
                                                   });
    };
    const Matrix c = product_on(1);
    CHECK(sampled_error(c, expected) < 1e-5);
    CHECK(std::ranges::equal(c.values(), product_on(3).values()));
}

TEST_CASE("a second moment is summed, factored and solved within its lower triangle") {
    const Machine machine{GENERATE(from_range(available_backends())), 2};
    const std::size_t size = GENERATE(1, 401);
    CAPTURE(machine.backend, size);
    const Matrix x = random_matrix(20, size, 1);
    Matrix moment(size, size);
    for (std::size_t i = 0; i < size; ++i) {
        std::ranges::fill(moment.row(i).subspan(i), 5.0F);  // Damping on the diagonal, and a marker above it.
    }
    const auto expected = [&](std::size_t i, std::size_t j) {
        return (j >= i ? 5 : 0) +
               (j > i ? 0 : series(x.rows(), [&](std::size_t k) { return x.row(k)[i] * x.row(k)[j]; }));
    };
    add_gram(machine, x.view(), moment.view());
    CHECK(sampled_error(moment, expected) < 1e-5);

    Matrix factor = moment;
    REQUIRE(cholesky(machine, factor.view()));
    CHECK(sampled_error(moment, [&](std::size_t i, std::size_t j) -> double {
              return j > i ? factor.row(i)[j]
                           : series(j + 1, [&](std::size_t k) { return factor.row(i)[k] * factor.row(j)[k]; });
          }) < 1e-4);
    Matrix alone = moment;
    REQUIRE(cholesky(Machine{machine.backend, 1}, alone.view()));
    CHECK(std::ranges::equal(alone.values(), factor.values()));

    const Matrix b = random_matrix(5, size, 2);
    Matrix solved = b;
    solve(machine, model::Inverse::transposed, factor.view(), solved.view());
    solve(machine, model::Inverse::plain, factor.view(), solved.view());
    CHECK(sampled_error(b, [&](std::size_t i, std::size_t j) {
              return series(
                  size, [&](std::size_t k) { return solved.row(i)[k] * moment.row(std::max(k, j))[std::min(k, j)]; });
          }) < 1e-3);

    for (const float pivot : {0.0F, NAN}) {
        Matrix singular = moment;
        singular.row(size - 1)[size - 1] = pivot;
        CHECK(!cholesky(machine, singular.view()));
    }
}

TEST_CASE("element-wise steps are right at every length, and write nothing past the end") {
    const Backend backend = GENERATE(from_range(available_backends()));
    const std::size_t size = GENERATE(1, 15, 16, 17, 50);
    CAPTURE(backend, size);
    const model::Algebra& algebra = model::algebra_for(backend);
    const Matrix inputs = random_matrix(2, size, 1);
    const std::span<const float> x = inputs.row(0);
    const std::span<const float> y = inputs.row(1);
    const auto check = [&](const auto& step, const auto& expected) {
        Matrix result(1, size + 1);
        std::ranges::copy(x, result.row(0).begin());
        step(result.row(0).first(size));
        CHECK(sampled_error(result, [&](std::size_t, std::size_t i) -> double { return i == size ? 0 : expected(i); }) <
              1e-5);
    };
    using Out = std::span<float>;
    using std::size_t;
    const auto log_sum = [&](std::span<const float> values, double scale) {
        return std::log(series(size, [&](size_t k) { return std::exp(scale * values[k]); }));
    };
    const auto count = static_cast<double>(size);
    const double mean = series(size, [&](size_t k) { return x[k]; }) / count;
    const double square = series(size, [&](size_t k) { return x[k] * x[k]; }) / count;

    check([&](Out out) { algebra.add_scaled(y, 3, out); }, [&](size_t i) { return x[i] + 3 * y[i]; });
    check([&](Out out) { algebra.add_squares(y, out); }, [&](size_t i) { return x[i] + y[i] * y[i]; });
    check([&](Out out) { algebra.normalize(out, y, 0.5, false, out); },
          [&](size_t i) { return y[i] * x[i] / std::sqrt(square + 0.5); });
    check([&](Out out) { algebra.normalize(out, y, 0.5, true, out); },
          [&](size_t i) { return y[i] * (x[i] - mean) / std::sqrt(square - mean * mean + 0.5); });
    check(algebra.gelu,
          [&](size_t i) { return x[i] * (1 + std::tanh(0.79788456 * (x[i] + 0.044715 * std::pow(x[i], 3)))) / 2; });
    check([&](Out out) { algebra.times_silu(y, out); }, [&](size_t i) { return x[i] * y[i] / (1 + std::exp(-y[i])); });
    check([&](Out out) { algebra.softmax(out, 100); },
          [&](size_t i) { return std::exp(100.0 * x[i] - log_sum(x, 100)); });
    check(algebra.log_softmax, [&](size_t i) { return x[i] - log_sum(x, 1); });

    Matrix logs = inputs;
    algebra.log_softmax(logs.row(0));
    algebra.log_softmax(logs.row(1));
    const double divergence =
        series(size, [&](size_t k) { return std::exp(logs.row(0)[k]) * (logs.row(0)[k] - logs.row(1)[k]); });
    CHECK(std::abs(algebra.divergence(logs.row(0), logs.row(1)) - divergence) < 1e-5);
    CHECK(algebra.divergence(logs.row(0), logs.row(0)) == 0);
}

}  // namespace
}  // namespace quantlane::test
