#include "lib/inspect/tensor_error.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "lib/inspect/tensor_reader.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

constexpr std::uint64_t run_weights = 8192;

TensorError sum_floats(std::span<const float> a, std::span<const float> b, std::span<const float> importance) {
    float error = 0;
    float source = 0;
    float largest = 0;
#pragma omp simd reduction(+ : error, source) reduction(max : largest) simdlen(16)
    for (std::size_t i = 0; i < a.size(); ++i) {
        const float miss = std::abs(b[i] - a[i]);
        error += importance[i] * miss * miss;
        source += importance[i] * a[i] * a[i];
        largest = largest > miss ? largest : miss;
    }
    return {error, source, largest};
}

TensorError sum_doubles(std::span<const double> a, std::span<const double> b, std::span<const float> importance) {
    TensorError sums;
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (std::isfinite(a[i]) && std::isfinite(b[i])) {
            const double miss = std::abs(b[i] - a[i]);
            sums.add({importance[i] * miss * miss, importance[i] * a[i] * a[i], miss});
        } else if (a[i] != b[i] && !(std::isnan(a[i]) && std::isnan(b[i]))) {
            ++sums.not_finite;
        }
    }
    return sums;
}

// One thread's work.
class ErrorMeter {
public:
    ErrorMeter(const InspectedModel& a, const InspectedModel& b) : reader_a_(a), reader_b_(b) {}

    TensorError measure(const TensorPair& pair, const Stretch& stretch) {
        const TensorType& type_a = *pair.a->type;
        const TensorType& type_b = *pair.b->type;
        TensorError total;
        stretch.for_each_piece([&](std::uint64_t first, std::uint64_t weights) {
            const std::span a = reader_a_.blocks(*pair.a, first, weights);
            const std::span b = reader_b_.blocks(*pair.b, first, weights);
            total.same_bytes = total.same_bytes && type_a == type_b && std::memcmp(a.data(), b.data(), a.size()) == 0;
            for (std::uint64_t done = 0; done < weights; done += run_weights) {
                const std::uint64_t count = std::min(run_weights, weights - done);
                total.add(measure_run(pair, a.subspan(type_a.bytes_for(done), type_a.bytes_for(count)),
                                      b.subspan(type_b.bytes_for(done), type_b.bytes_for(count)),
                                      importance_of(pair, first + done, count)));
            }
        });
        return total;
    }

private:
    TensorError measure_run(const TensorPair& pair, std::span<const std::byte> a, std::span<const std::byte> b,
                            std::span<const float> importance) {
        if (is_exact_as_float(*pair.a->type) && is_exact_as_float(*pair.b->type)) {
            const TensorError sums =
                sum_floats(reader_a_.floats(*pair.a->type, a), reader_b_.floats(*pair.b->type, b), importance);
            // Otherwise a weight is not finite, or squares may have left the range of a float.
            if (std::isfinite(sums.squared_error + sums.squared_source) && sums.squared_source > 0x1p-60) {
                return sums;
            }
        }
        return sum_doubles(reader_a_.doubles(*pair.a->type, a), reader_b_.doubles(*pair.b->type, b), importance);
    }

    std::span<const float> importance_of(const TensorPair& pair, std::uint64_t first, std::uint64_t count) {
        if (pair.importance.empty()) {
            return ones_;
        }
        const std::uint64_t row_length = pair.a->row_length();
        importance_.clear();
        for (std::uint64_t weight = first; weight < first + count; weight = first + importance_.size()) {
            const std::span rest_of_row =
                pair.importance.subspan(weight / pair.a->matrix_weights() * row_length, row_length)
                    .subspan(weight % row_length);
            const std::span wanted = rest_of_row.first(std::min(rest_of_row.size(), first + count - weight));
            importance_.insert(importance_.end(), wanted.begin(), wanted.end());
        }
        return importance_;
    }

    TensorReader reader_a_;
    TensorReader reader_b_;
    std::vector<float> importance_;
    std::vector<float> ones_ = std::vector(run_weights, 1.0F);
};

}  // namespace

void TensorError::add(const TensorError& other) {
    squared_error += other.squared_error;
    squared_source += other.squared_source;
    largest_miss = std::max(largest_miss, other.largest_miss);
    not_finite += other.not_finite;
    same_bytes = same_bytes && other.same_bytes;
}

double TensorError::relative() const {
    if (not_finite == 0 && squared_error == 0) {
        return 0;
    }
    const bool is_defined = not_finite == 0 && squared_source > 0 && std::isfinite(squared_error);
    return is_defined ? squared_error / squared_source : std::numeric_limits<double>::infinity();
}

std::vector<TensorError> measure_errors(const InspectedModel& a, const InspectedModel& b,
                                        std::span<const TensorPair> pairs, int threads) {
    std::vector<Stretch> stretches;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        add_stretches(i, pairs[i].a->weights(), stretches);
    }
    std::vector<TensorError> results(stretches.size());
    run_in_parallel(stretches.size(), threads, [&](Jobs& jobs) {
        ErrorMeter meter(a, b);
        while (const auto job = jobs.take()) {
            results[*job] = meter.measure(pairs[stretches[*job].tensor], stretches[*job]);
        }
    });
    std::vector<TensorError> errors(pairs.size());
    for (std::size_t job = 0; job < stretches.size(); ++job) {
        errors[stretches[job].tensor].add(results[job]);
    }
    return errors;
}

}  // namespace quantlane
