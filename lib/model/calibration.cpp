#include "lib/model/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "formats/error.h"
#include "lib/model/pass_progress.h"
#include "lib/model/runner.h"

namespace quantlane::model {
namespace {

class SquareSums {
public:
    void add(const Machine& machine, std::span<const Input> inputs) {
        std::vector<Strip> strips;
        for (const Input& input : inputs) {
            const std::size_t columns = input.rows.columns;
            Entry& entry = entries_[{input.tensors.begin(), input.tensors.end()}];
            entry.sums.resize(input.experts * columns);
            entry.counts.resize(input.experts);
            entry.counts[input.expert] += input.rows.rows;
            for (std::size_t first = 0; first < columns; first += strip_columns) {
                strips.push_back({input.rows.column_range(first, std::min(strip_columns, columns - first)),
                                  &entry.sums[input.expert * columns + first]});
            }
        }
        machine.in_pieces(strips.size(), 1,
                          [&](std::size_t strip, std::size_t) { strips[strip].add(machine.algebra()); });
    }

    // Sums pass through 32 bits as they do in a file, so that a saved imatrix gives the same values.
    [[nodiscard]] Imatrix means(const Source& source) const {
        Imatrix imatrix;
        for (const auto& [tensors, entry] : entries_) {
            std::vector<float> values(entry.sums.size());
            std::ranges::transform(entry.sums, values.begin(), [](double sum) { return static_cast<float>(sum); });
            if (!std::ranges::all_of(values, [](float sum) { return std::isfinite(sum); })) {
                throw Error(source.path().string(), "the inputs of " + tensors.front() + " overflow 32-bit floats",
                            "the weights or settings are damaged; look for the cause with gguf-inspect");
            }
            const std::vector<float> counts(entry.counts.begin(), entry.counts.end());
            divide_by_counts(values, counts);
            for (const std::string& tensor : tensors) {
                imatrix.entries[tensor] = values;
                imatrix.counts[tensor] = counts;
            }
        }
        return imatrix;
    }

private:
    static constexpr std::size_t strip_columns = 1024;
    static constexpr std::size_t rows_in_floats = 256;

    struct Entry {
        std::vector<double> sums;
        std::vector<std::uint64_t> counts;
    };

    struct Strip {
        ConstView rows;
        double* sums;

        void add(const Algebra& algebra) const {
            for (std::size_t first = 0; first < rows.rows; first += rows_in_floats) {
                std::array<float, strip_columns> partial{};
                for (std::size_t row = first; row < std::min(first + rows_in_floats, rows.rows); ++row) {
                    algebra.add_squares(rows.row(row), std::span(partial).first(rows.columns));
                }
                std::transform(sums, sums + rows.columns, partial.begin(), sums, std::plus<>());
            }
        }
    };

    std::map<std::vector<std::string>, Entry> entries_;  // By the tensors that share an input.
};

}  // namespace

Imatrix calibrate(const Transformer& model, const Chunks& chunks, const ProgressListener& listener,
                  const std::function<void(ConstView)>& see_head_inputs) {
    PassProgress progress(Stage::calibrating, chunks.tokens.size(), model.layers(), listener);
    SquareSums sums;
    for (const Chunks& round : chunks.rounds()) {
        const Matrix last = run_layers(model, round, [&](std::span<const Input> inputs, std::size_t tokens) {
            sums.add(model.machine(), inputs);
            progress.add(tokens);
        });
        const Input head{.tensors = {model.head_name()}, .rows = last.view()};
        sums.add(model.machine(), {&head, 1});
        if (see_head_inputs) {
            see_head_inputs(head.rows);
        }
    }
    Imatrix imatrix = sums.means(model.source());
    imatrix.chunk_count = static_cast<std::uint32_t>(chunks.count());
    imatrix.chunk_size = static_cast<std::uint32_t>(chunks.length);
    return imatrix;
}

}  // namespace quantlane::model
