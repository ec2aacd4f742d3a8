#include "lib/inspect/tensor_error.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>

#include "lib/inspect/tensor_reader.h"
#include "lib/pipeline/parallel.h"
#include "quantizers/codec.h"

namespace quantlane {
namespace {

constexpr std::uint64_t run_weights = 2048;  // Both sides, as floats, stay in the L1 cache.

TensorError sum_doubles(std::span<const double> a, std::span<const double> b, std::span<const float> importance) {
    TensorError sums;
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (std::isfinite(a[i]) && std::isfinite(b[i])) {
            const double miss = std::abs(b[i] - a[i]);
            const double weight = importance.empty() ? 1 : importance[i];
            sums.add({weight * miss * miss, weight * a[i] * a[i], miss});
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
            for (std::uint64_t done = 0; done < weights; done += run_weights) {
                const std::uint64_t count = std::min(run_weights, weights - done);
                const std::span run_a = a.subspan(type_a.bytes_for(done), type_a.bytes_for(count));
                const std::span run_b = b.subspan(type_b.bytes_for(done), type_b.bytes_for(count));
                total.add(measure_run(pair, run_a, run_b, importance_of(pair, first + done, count)));
            }
        });
        return total;
    }

    bool same_bytes(const TensorPair& pair, const Stretch& stretch) {
        bool same = true;
        stretch.for_each_piece([&](std::uint64_t first, std::uint64_t weights) {
            same = same &&
                   std::memcmp(reader_a_.blocks(*pair.a, first, weights).data(),
                               reader_b_.blocks(*pair.b, first, weights).data(), pair.a->type->bytes_for(weights)) == 0;
        });
        return same;
    }

private:
    TensorError measure_run(const TensorPair& pair, std::span<const std::byte> a, std::span<const std::byte> b,
                            std::span<const float> importance) {
        const std::size_t weights = a.size() / pair.a->type->block_bytes * pair.a->type->block_weights;
        if (weights % distance_chains == 0 && is_exact_as_float(*pair.a->type) && is_exact_as_float(*pair.b->type)) {
            const Distance sums = distance(reader_a_.floats(*pair.a->type, a), reader_b_.floats(*pair.b->type, b),
                                           importance, fastest_backend());
            // Otherwise a weight is not finite, or squares may have left the range of a float.
            if (std::isfinite(sums.squared_error + sums.squared_source) && sums.squared_source > 0x1p-60) {
                return {sums.squared_error, sums.squared_source, sums.largest_miss};
            }
        }
        return sum_doubles(reader_a_.doubles(*pair.a->type, a), reader_b_.doubles(*pair.b->type, b), importance);
    }

    std::span<const float> importance_of(const TensorPair& pair, std::uint64_t first, std::uint64_t count) {
        if (pair.importance.empty()) {
            return {};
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
};

}  // namespace

void TensorError::add(const TensorError& other) {
    squared_error += other.squared_error;
    squared_source += other.squared_source;
    largest_miss = std::max(largest_miss, other.largest_miss);
    not_finite += other.not_finite;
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
    const auto for_each_stretch = [&](const auto& work) {
        run_in_parallel(as_jobs(stretches), threads, [&](Jobs& jobs) {
            ErrorMeter meter(a, b);
            while (const auto job = jobs.take()) {
                work(meter, *job, stretches[*job].tensor);
            }
        });
    };

    // Tensors with the same bytes need no decoding, and the others nearly always differ in their first piece.
    std::vector<std::atomic<bool>> differs(pairs.size());
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        differs[i] = *pairs[i].a->type != *pairs[i].b->type;
    }
    for_each_stretch([&](ErrorMeter& meter, std::size_t job, std::size_t pair) {
        if (!differs[pair] && !meter.same_bytes(pairs[pair], stretches[job])) {
            differs[pair] = true;
        }
    });

    std::vector<TensorError> results(stretches.size());
    for_each_stretch([&](ErrorMeter& meter, std::size_t job, std::size_t pair) {
        if (differs[pair]) {
            results[job] = meter.measure(pairs[pair], stretches[job]);
        }
    });
    std::vector<TensorError> errors(pairs.size());
    for (std::size_t job = 0; job < stretches.size(); ++job) {
        errors[stretches[job].tensor].add(results[job]);
    }
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        errors[i].same_bytes = !differs[i];
    }
    return errors;
}

}  // namespace quantlane
