#include "lib/inspect/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lib/inspect/tensor_reader.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

// The first pass.
struct Extent {
    double minimum = std::numeric_limits<double>::infinity();
    double maximum = -std::numeric_limits<double>::infinity();
    double sum = 0;
    std::uint64_t finite = 0;
    std::uint64_t zeros = 0;

    void add(std::span<const double> weights) {
        double low = minimum;
        double high = maximum;
        double total = 0;
        double zero_count = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : total, zero_count) simdlen(4)
        for (std::size_t i = 0; i < weights.size(); ++i) {  // NOLINT(modernize-loop-convert): for the pragma.
            const double weight = weights[i];
            low = low < weight ? low : weight;
            high = high > weight ? high : weight;
            total += weight;
            zero_count += weight == 0 ? 1.0 : 0.0;
        }
        add({low, high, total, weights.size(), static_cast<std::uint64_t>(zero_count)});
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
        double squares = 0;
        for (const double weight : weights) {
            squares += (weight - mean) * (weight - mean);
            const double place = (weight - minimum_) * bins_per_unit_;
            ++histogram[static_cast<int>(place < last ? place : last)];
        }
        squared_deviations += squares;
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

std::span<const double> finite_ones(std::span<const double> weights, std::vector<double>& scratch) {
    double total = 0;
#pragma omp simd reduction(+ : total) simdlen(8)
    for (std::size_t i = 0; i < weights.size(); ++i) {  // NOLINT(modernize-loop-convert): the pragma needs an index.
        total += weights[i];
    }
    if (std::isfinite(total)) {
        return weights;
    }
    scratch.assign(weights.begin(), weights.end());
    std::erase_if(scratch, [](double weight) { return !std::isfinite(weight); });
    return scratch;
}

// Adds each finite weight to a copy of `empty`.
template <class Sums>
Sums sum_weights(const InspectedModel& model, const InspectedTensor& tensor, int threads, const Sums& empty) {
    std::vector<Stretch> stretches;
    add_stretches(0, tensor.weights(), stretches);
    std::vector<Sums> results(stretches.size(), empty);
    run_in_parallel(stretches.size(), threads, [&](Jobs& jobs) {
        TensorReader reader(model);
        std::vector<double> scratch;
        while (const auto job = jobs.take()) {
            Sums sums = empty;
            stretches[*job].for_each_piece([&](std::uint64_t first, std::uint64_t weights) {
                sums.add(finite_ones(reader.doubles(*tensor.type, reader.blocks(tensor, first, weights)), scratch));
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
