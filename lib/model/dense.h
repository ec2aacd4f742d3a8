// Dense algebra on many threads. Work is cut into fixed pieces, and each result is summed by one thread in one order,
// so the number of threads never changes a bit.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "lib/model/algebra.h"
#include "quantizers/codec.h"

namespace quantlane::model {

// The widest table that this build has for a back end.
const Algebra& algebra_for(Backend backend);

struct Machine {
    Backend backend = fastest_backend();
    int threads = 1;

    [[nodiscard]] const Algebra& algebra() const { return algebra_for(backend); }

    // Calls visit(first, size) for each piece of the range from 0 to `count`. All but the last have `piece` items.
    void in_pieces(std::size_t count, std::size_t piece,
                   const std::function<void(std::size_t, std::size_t)>& visit) const;
};

// One thread's piece of a product's result. Eigen's widest kernel takes 48 columns at once.
inline constexpr std::size_t tile_rows = 256;
inline constexpr std::size_t tile_columns = 384;

// c = scale × the product + bias, or with `add`, c += the same.
struct Product {
    Form form = Form::a_bt;
    ConstView a;
    ConstView b;
    View c;
    bool add = false;
    float scale = 1;
    std::span<const float> bias{};  // Empty, or one value for each column.
};

// On the calling thread.
void multiply(const Algebra& algebra, const Product& product);

// The results do not overlap.
void multiply(const Machine& machine, std::span<const Product> products);
inline void multiply(const Machine& machine, const Product& product) {
    multiply(machine, {&product, 1});
}

// As their namesakes in Algebra, at any size.
void add_gram(const Machine& machine, ConstView x, View sums);
[[nodiscard]] bool cholesky(const Machine& machine, View a);
void solve(const Machine& machine, Inverse inverse, ConstView lower, View b);

// to += scale × from
void add_rows(const Machine& machine, ConstView from, float scale, View to);

void copy(ConstView from, View to);

}  // namespace quantlane::model
