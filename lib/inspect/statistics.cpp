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

    void add(double weight) { add({weight, weight, weight, 1, weight == 0 ? 1U : 0U}); }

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

    void add(double weight) {
        squared_deviations += (weight - mean) * (weight - mean);
        const double place = (weight - minimum_) * bins_per_unit_;
        const std::size_t last = histogram.size() - 1;
        ++histogram[place < static_cast<double>(last) ? static_cast<std::size_t>(place) : last];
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
                for (const double weight : reader.doubles(*tensor.type, reader.blocks(tensor, first, weights))) {
                    if (std::isfinite(weight)) {
                        sums.add(weight);
                    }
                }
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
