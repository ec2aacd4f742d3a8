// Prints the rows of the products table. Usage: bench_products THREADS
#include <fmt/format.h>

#include <atomic>
#include <string>

#include "bench/products/floors.h"
#include "bench/stopwatch.h"
#include "formats/registry.h"
#include "quantizers/products/products.h"
#include "quantizers/products/q8_k.h"
#include "quantizers/random.h"

namespace quantlane {
namespace {

constexpr std::size_t row_length = 4096;
constexpr std::size_t row_count = 1 << 17;
constexpr int runs = 7;

struct Case {
    std::string_view weights;
    std::string_view activations;
    std::size_t batch;  // 0 is one call of the dot product for each row.
    Backend backend;
};

template <class Value>
std::vector<Value> repeated(const std::vector<Value>& sample, std::size_t size) {
    std::vector<Value> values(size);
    for (std::size_t done = 0; done < size; done += sample.size()) {
        std::copy_n(sample.begin(), std::min(sample.size(), size - done), &values[done]);
    }
    return values;
}

std::vector<std::byte> rows_of(const TensorType& type, const std::vector<float>& sample, std::size_t rows) {
    std::vector<std::byte> blocks(type.bytes_for(sample.size()));
    if (type == type_named("Q8_K")
            ? !round_to_q8_k(sample, blocks)
            : encode(type, {&type_named("F32"), std::as_bytes(std::span(sample))}, blocks, fastest_backend())
                  .failed_block.has_value()) {
        throw std::logic_error("the sample cannot be encoded");
    }
    return repeated(blocks, type.bytes_for(rows * row_length));
}

// Each thread takes an equal range of rows.
template <class Job>
double seconds_on(int threads, const Job& job) {
    const std::size_t share = row_count / threads;
    return median_seconds(runs, [&] {
#pragma omp parallel for num_threads(threads)
        for (int thread = 0; thread < threads; ++thread) {
            job(thread * share, share);
        }
    });
}

void measure(const Case& test, const std::vector<float>& sample, int threads, double eigen_seconds) {
    const TensorType& type = type_named(test.weights);
    const std::size_t batch = std::max<std::size_t>(test.batch, 1);
    const std::vector<std::byte> weights = rows_of(type, sample, row_count);
    const std::vector<std::byte> vectors = rows_of(type_named(test.activations), sample, batch);
    const BlockRows activations{&type_named(test.activations), vectors, row_length};
    const auto bytes_of = [&](std::size_t first, std::size_t count) {
        return std::span(weights).subspan(type.bytes_for(first * row_length), type.bytes_for(count * row_length));
    };

    std::vector<float> results(row_count * batch);
    const double seconds = seconds_on(threads, [&](std::size_t first, std::size_t count) {
        const std::size_t step = test.batch == 0 ? 1 : count;
        for (std::size_t row = first; row < first + count; row += step) {
            multiply({&type, bytes_of(row, step), row_length}, activations,
                     std::span(results).subspan(row * batch, step * batch), test.backend);
        }
    });
    std::atomic<std::uint64_t> sink = 0;
    double reading = std::numeric_limits<double>::infinity();
    for (const std::size_t streams : {1, 4}) {
        for (const std::size_t prefetch : {0, 2048, 8192}) {
            reading = std::min(reading, seconds_on(threads, [&](std::size_t first, std::size_t count) {
                                   sink += read_through(bytes_of(first, count), streams, prefetch);
                               }));
        }
    }
    const double gigabytes = 1e-9 * static_cast<double>(weights.size());
    fmt::print("| {} × {} | {} | {} | {:.1f} | {:.1f} | {:.0f}% | {} |\n", test.weights, test.activations,
               test.batch == 0 ? "A dot product a row" : std::to_string(batch), name_of(test.backend),
               gigabytes / seconds, gigabytes / reading, 100 * reading / seconds,
               batch == 1 ? fmt::format("{:.1f}", eigen_seconds / seconds) : "");
}

void print_rows(int threads) {
    Random random(1);
    std::vector<float> sample(256 * row_length);
    std::ranges::generate(sample, [&] { return random.normal(); });
    const std::vector<float> floats = repeated(sample, row_count * row_length);
    std::vector<float> results(row_count);
    const double eigen_seconds = seconds_on(threads, [&](std::size_t first, std::size_t count) {
        multiply_floats(std::span(floats).subspan(first * row_length, count * row_length),
                        std::span(sample).first(row_length), std::span(results).subspan(first, count));
    });

    const Backend best = fastest_backend();
    for (const Backend backend : available_backends()) {
        if (backend != Backend::scalar || backend == best) {
            measure({"TQ3P", "Q8_K", 1, backend}, sample, threads, eigen_seconds);
        }
    }
    for (const Case& test :
         {Case{"TQ3P", "Q8_K", 0, best}, Case{"TQ3P", "Q8_K", 4, best}, Case{"TQ3P", "Q8_K", 8, best},
          Case{"TQ3P", "Q8_0", 1, best}, Case{"TQ1P", "Q8_K", 1, best}, Case{"TQ2P", "Q8_K", 1, best},
          Case{"TQ4P", "Q8_K", 1, best}, Case{"TQ3P_G128", "Q8_K", 1, best}, Case{"TQ3P_G64", "Q8_0", 1, best},
          Case{"TQ3P_G32", "Q8_0", 1, best}, Case{"TQ3P_Q4K6", "Q8_K", 1, best}}) {
        measure(test, sample, threads, eigen_seconds);
    }
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) try {
    quantlane::print_rows(argc > 1 ? std::stoi(argv[1]) : 1);
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
