#include "lib/inspect/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>

#include "lib/inspect/tensor_reader.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

constexpr std::size_t statistics_run = 2048;  // As doubles, these weights stay in the L1 cache.
constexpr std::size_t statistics_chains = 4;  // With one, each addition would wait for the last.

// Calls visit(chain, weight). The chains are fixed, so the sums do not depend on the compiler's vectors.
void in_chains(std::span<const double> weights, const auto& visit) {
    std::size_t first = 0;
    for (; first + statistics_chains <= weights.size(); first += statistics_chains) {
#pragma omp simd
        for (std::size_t chain = 0; chain < statistics_chains; ++chain) {
            visit(chain, weights[first + chain]);
        }
    }
    for (; first < weights.size(); ++first) {
        visit(0, weights[first]);
    }
}

// The first pass.
struct Extent {
    double minimum = std::numeric_limits<double>::infinity();
    double maximum = -std::numeric_limits<double>::infinity();
    double sum = 0;
    std::uint64_t finite = 0;
    std::uint64_t zeros = 0;

    void add(std::span<const double> weights) {
        std::array<double, statistics_chains> low{};
        std::array<double, statistics_chains> high{};
        std::array<double, statistics_chains> total{};
        std::array<double, statistics_chains> zero_count{};
        low.fill(minimum);
        high.fill(maximum);
        in_chains(weights, [&](std::size_t chain, double weight) {
            low[chain] = low[chain] < weight ? low[chain] : weight;
            high[chain] = high[chain] > weight ? high[chain] : weight;
            total[chain] += weight;
            zero_count[chain] += weight == 0 ? 1.0 : 0.0;
        });
        finite += weights.size();
        for (std::size_t chain = 0; chain < statistics_chains; ++chain) {
            add({low[chain], high[chain], total[chain], 0, static_cast<std::uint64_t>(zero_count[chain])});
        }
    }

    void add(const Extent& other) {
        minimum = std::min(minimum, other.minimum);
        maximum = std::max(maximum, other.maximum);
        sum += other.sum;
        finite += other.finite;
        zeros += other.zeros;
    }
};

// The second pass. Deviations from the known mean keep their digits, where a sum of squares would cancel.
class Spread {
public:
    Spread(const Extent& extent, std::size_t bins)
        : mean(extent.sum / static_cast<double>(extent.finite)),
          histogram(extent.minimum < extent.maximum ? bins : 1),
          minimum_(extent.minimum),
          bins_per_unit_(extent.minimum < extent.maximum ? static_cast<double>(bins) / (extent.maximum - extent.minimum)
                                                         : 0) {}

    void add(std::span<const double> weights) {
        const auto last = static_cast<double>(histogram.size() - 1);
        std::array<double, statistics_chains> squares{};
        std::array<int, statistics_run> bins;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        in_chains(weights,
                  [&](std::size_t chain, double weight) { squares[chain] += (weight - mean) * (weight - mean); });
        std::ranges::transform(weights, bins.begin(), [&](double weight) {
            const double place = (weight - minimum_) * bins_per_unit_;
            return static_cast<int>(place < last ? place : last);
        });
        for (const int bin : std::span(bins).first(weights.size())) {
            ++histogram[bin];
        }
        squared_deviations += std::accumulate(squares.begin(), squares.end(), 0.0);
    }

    void add(const Spread& other) {
        squared_deviations += other.squared_deviations;
        std::ranges::transform(histogram, other.histogram, histogram.begin(), std::plus());
    }

    double mean;
    double squared_deviations = 0;
    std::vector<std::uint64_t> histogram;

private:
    double minimum_;
    double bins_per_unit_;
};

bool has_finite_sum(std::span<const double> weights) {
    std::array<double, statistics_chains> totals{};
    in_chains(weights, [&](std::size_t chain, double weight) { totals[chain] += weight; });
    return std::isfinite(std::accumulate(totals.begin(), totals.end(), 0.0));
}

void add_piece(TensorReader& reader, const TensorType& type, std::span<const std::byte> blocks, auto& sums) {
    while (!blocks.empty()) {
        const std::span run = blocks.first(std::min<std::size_t>(blocks.size(), type.bytes_for(statistics_run)));
        const std::span weights = reader.doubles(type, run);
        if (has_finite_sum(weights)) {
            sums.add(weights);
        } else {
            std::vector<double> finite;
            std::ranges::copy_if(weights, std::back_inserter(finite), [](double each) { return std::isfinite(each); });
            sums.add(finite);
        }
        blocks = blocks.subspan(run.size());
    }
}

// Adds each finite weight to a copy of `empty`.
template <class Sums>
Sums sum_weights(const InspectedModel& model, const InspectedTensor& tensor, int threads, const Sums& empty) {
    std::vector<Stretch> stretches;
    add_stretches(0, tensor.weights(), stretches);
    std::vector<Sums> results(stretches.size(), empty);
    run_in_parallel(stretches.size(), threads, [&](Jobs& jobs) {
        TensorReader reader(model);
        while (const auto job = jobs.take()) {
            Sums sums = empty;
            stretches[*job].for_each_piece([&](std::uint64_t first, std::uint64_t weights) {
                add_piece(reader, *tensor.type, reader.blocks(tensor, first, weights), sums);
            });
            results[*job] = sums;
        }
    });
    Sums total = empty;
    for (const Sums& result : results) {
        total.add(result);
    }
    return total;
}

}  // namespace

double Distribution::bin_start(std::size_t bin) const {
    return std::lerp(minimum, maximum, static_cast<double>(bin) / static_cast<double>(histogram.size()));
}

TensorStatistics measure_tensor(const InspectedModel& model, const InspectedTensor& tensor, std::size_t bins,
                                int threads) {
    const Extent extent = sum_weights(model, tensor, threads, Extent());
    TensorStatistics statistics{extent.zeros, tensor.weights() - extent.finite, {}};
    if (extent.finite > 0) {
        const Spread spread = sum_weights(model, tensor, threads, Spread(extent, bins));
        const double deviation = std::sqrt(spread.squared_deviations / static_cast<double>(extent.finite));
        statistics.distribution = {
            extent.minimum,  extent.maximum, spread.mean, deviation, std::hypot(spread.mean, deviation),
            spread.histogram};
    }
    return statistics;
}

}  // namespace quantlane
