#include "lib/model/dense.h"

#include <algorithm>
#include <vector>

#include "lib/pipeline/parallel.h"

namespace quantlane::model {
namespace {

Product tile_of(const Product& whole, std::size_t row, std::size_t column) {
    const std::size_t rows = std::min(tile_rows, whole.c.rows - row);
    const std::size_t columns = std::min(tile_columns, whole.c.columns - column);
    Product tile = whole;
    tile.a = whole.form == Form::at_b ? whole.a.column_range(row, rows) : whole.a.row_range(row, rows);
    tile.b = whole.form == Form::a_bt ? whole.b.row_range(column, columns) : whole.b.column_range(column, columns);
    tile.c = whole.c.row_range(row, rows).column_range(column, columns);
    if (!whole.bias.empty()) {
        tile.bias = whole.bias.subspan(column, columns);
    }
    return tile;
}

// Subtracts panel × panelᵀ from the lower triangle of `rest`.
void subtract_outer(const Machine& machine, ConstView panel, View rest) {
    const Algebra& algebra = machine.algebra();
    machine.in_pieces(rest.rows, 96, [&](std::size_t first, std::size_t count) {
        const ConstView own = panel.row_range(first, count);
        const View band = rest.row_range(first, count);
        algebra.add_product(Form::a_bt, own, panel.row_range(0, first), band.column_range(0, first), -1);
        Matrix corner(count, count);
        algebra.add_product(Form::a_bt, own, own, corner.view(), 1);
        for (std::size_t row = 0; row < count; ++row) {
            algebra.add_scaled(corner.row(row).first(row + 1), -1, band.row(row).subspan(first, row + 1));
        }
    });
}

}  // namespace

const Algebra& algebra_for([[maybe_unused]] Backend backend) {
#ifdef QUANTLANE_HAS_WIDE_ALGEBRA
    if (backend == Backend::avx2 || backend == Backend::avx512) {
        return backend == Backend::avx2 ? avx2_algebra : avx512_algebra;
    }
#endif
    return baseline_algebra;
}

void Machine::in_pieces(std::size_t count, std::size_t piece,
                        const std::function<void(std::size_t, std::size_t)>& visit) const {
    const std::size_t pieces = (count + piece - 1) / piece;
    const auto visit_piece = [&](std::size_t index) { visit(index * piece, std::min(piece, count - index * piece)); };
    if (threads == 1 || pieces <= 1) {
        for (std::size_t index = 0; index < pieces; ++index) {
            visit_piece(index);
        }
        return;
    }
    run_in_parallel(pieces, threads, [&](Jobs& jobs) {
        while (const auto index = jobs.take()) {
            visit_piece(*index);
        }
    });
}

void multiply(const Algebra& algebra, const Product& product) {
    for (std::size_t row = 0; row < product.c.rows; ++row) {
        if (!product.add) {
            std::ranges::fill(product.c.row(row), 0.0F);
        }
        if (!product.bias.empty()) {
            algebra.add_scaled(product.bias, 1, product.c.row(row));
        }
    }
    algebra.add_product(product.form, product.a, product.b, product.c, product.scale);
}

void multiply(const Machine& machine, std::span<const Product> products) {
    std::vector<Product> tiles;
    for (const Product& product : products) {
        for (std::size_t column = 0; column < product.c.columns; column += tile_columns) {
            for (std::size_t row = 0; row < product.c.rows; row += tile_rows) {
                tiles.push_back(tile_of(product, row, column));
            }
        }
    }
    machine.in_pieces(tiles.size(), 1,
                      [&](std::size_t tile, std::size_t) { multiply(machine.algebra(), tiles[tile]); });
}

void add_gram(const Machine& machine, ConstView x, View sums) {
    constexpr std::size_t side = tile_columns;
    const std::size_t bands = (x.columns + side - 1) / side;
    machine.in_pieces(bands * bands, 1, [&](std::size_t index, std::size_t) {
        const std::size_t i = index / bands * side;
        const std::size_t j = index % bands * side;
        const ConstView left = x.column_range(i, std::min(side, x.columns - i));
        const View band = sums.row_range(i, left.columns);
        if (j == i) {
            machine.algebra().add_gram(left, band.column_range(j, left.columns));
        } else if (j < i) {
            machine.algebra().add_product(Form::at_b, left, x.column_range(j, side), band.column_range(j, side), 1);
        }
    });
}

bool cholesky(const Machine& machine, View a) {
    constexpr std::size_t panel_columns = 192;
    while (a.rows > 0) {
        const std::size_t size = std::min(panel_columns, a.rows);
        const View corner = a.row_range(0, size).column_range(0, size);
        if (!machine.algebra().cholesky(corner)) {
            return false;
        }
        if (size == a.rows) {
            break;
        }
        const View below = a.row_range(size, a.rows - size);
        a = below.column_range(size, below.rows);
        solve(machine, Inverse::transposed, corner, below.column_range(0, size));
        subtract_outer(machine, below.column_range(0, size), a);
    }
    return true;
}

void solve(const Machine& machine, Inverse inverse, ConstView lower, View b) {
    machine.in_pieces(b.rows, tile_rows, [&](std::size_t first, std::size_t count) {
        machine.algebra().solve(inverse, lower, b.row_range(first, count));
    });
}

void add_rows(const Machine& machine, ConstView from, float scale, View to) {
    machine.in_pieces(to.rows, tile_rows, [&](std::size_t first, std::size_t count) {
        for (std::size_t row = first; row < first + count; ++row) {
            machine.algebra().add_scaled(from.row(row), scale, to.row(row));
        }
    });
}

void copy(ConstView from, View to) {
    for (std::size_t row = 0; row < from.rows; ++row) {
        std::ranges::copy(from.row(row), to.row(row).begin());
    }
}

}  // namespace quantlane::model
