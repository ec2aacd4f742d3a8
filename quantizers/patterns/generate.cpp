// Prints planes.txt, the stored scale patterns:
//
//     cmake --build build --target generate_patterns && build/bin/generate_patterns > quantizers/patterns/planes.txt
//
// It draws blocks of many shapes, fits a pattern to each of some of them from many random starts, and then greedily
// takes the patterns that lower the error of all the blocks most.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "quantizers/patterns/patterns.h"
#include "quantizers/random.h"

namespace {

using namespace quantlane;
using Pattern = std::vector<float>;
using Histogram = std::vector<float>;

constexpr int block_count = 6000;
constexpr int candidate_count = 1500;

// A model that went through fewer or as many ternary planes before.
std::vector<float> draw_plane_sums(Random& random, int size, int planes) {
    std::vector<float> block(size);
    float scale = 1;
    for (int plane = 0; plane < planes; ++plane) {
        for (float& weight : block) {
            weight += scale * std::round(std::clamp(random.normal(), -1.0F, 1.0F));
        }
        scale *= 0.3F + 0.4F * random.uniform();
    }
    return block;
}

// Mostly bell-shaped with light to heavy tails; now and then flat, sparse, skewed, ruled by an outlier, or sums
// already.
std::vector<float> draw_block(Random& random, int index, int size, int planes) {
    constexpr int freedoms[] = {3, 5, 8, 8, 8, 12, 20, 60};
    if (index % 100 == 33) {
        return draw_plane_sums(random, size, 1 + index / 100 % planes);
    }
    const float shift = index % 50 == 21 ? 4 * random.uniform() : 0;
    std::vector<float> block(size);
    for (float& weight : block) {
        weight = index % 40 == 9 ? random.uniform() : shift + random.student_t(freedoms[index % 8]);
        weight = index % 40 == 18 && random.uniform() < 0.7F ? 0 : weight;
        weight = index % 100 == 46 ? std::exp(0.7F * random.normal()) : weight;
    }
    if (index % 20 == 7) {
        block[0] = 6 * std::exp2(3 * random.uniform());
    }
    return block;
}

// Shares of the block, by magnitude.
Histogram histogram_of(std::vector<float> block, int planes) {
    std::ranges::transform(block, block.begin(), [](float weight) { return std::abs(weight); });
    Histogram histogram(patterns::bin_count(planes));
    const float per_bin = static_cast<float>(histogram.size() - 1) / std::ranges::max(block);
    for (const float weight : block) {
        histogram[std::lround(weight * per_bin)] += 1 / static_cast<float>(block.size());
    }
    return histogram;
}

// Half a bin of error is added for each weight, which the histogram hides.
float error_of(const Histogram& histogram, const std::vector<float>& bin_errors) {
    const auto bins = static_cast<float>(histogram.size());
    return std::transform_reduce(histogram.begin(), histogram.end(), bin_errors.begin(), 1 / (12 * bins * bins));
}

// The best of many random starts, improved by ever smaller random moves.
Pattern fit(const Histogram& histogram, int planes, Random& random) {
    Pattern best(planes);
    float least = INFINITY;
    constexpr int starts = 1200;
    constexpr int moves = 300;
    for (int attempt = 0; attempt < starts + moves; ++attempt) {
        Pattern pattern = best;
        const float reach = 0.02F * std::exp2(-5.0F * static_cast<float>(attempt - starts) / moves);
        const float size = random.uniform();
        for (float& scale : pattern) {
            scale = attempt < starts ? size * random.uniform() : std::abs(scale + reach * (2 * random.uniform() - 1));
        }
        if (const float error = error_of(histogram, patterns::bin_errors(pattern)); error < least) {
            least = error;
            best = pattern;
        }
    }
    std::ranges::sort(best, std::greater());
    return best;
}

void print_patterns(int planes, const std::vector<int>& group_sizes) {
    Random random(planes);
    std::vector<Histogram> histograms(block_count);
    for (int index = 0; index < block_count; ++index) {
        const int size = group_sizes[random.bits() % group_sizes.size()];
        histograms[index] = histogram_of(draw_block(random, index, size, planes), planes);
    }

    // The first pattern is for blocks that are ternary already.
    std::vector<Pattern> candidates{Pattern(planes)};
    candidates[0][0] = 1;
    for (int index = 0; index < candidate_count; ++index) {
        candidates.push_back(fit(histograms[index], planes, random));
    }
    // Logarithms, so that each block counts by its relative error.
    std::vector<std::vector<float>> losses;
    for (const Pattern& candidate : candidates) {
        const std::vector<float> bin_errors = patterns::bin_errors(candidate);
        std::vector<float>& row = losses.emplace_back(block_count);
        std::ranges::transform(histograms, row.begin(),
                               [&](const Histogram& histogram) { return std::log(error_of(histogram, bin_errors)); });
    }

    const auto lesser = [](float a, float b) { return std::min(a, b); };
    std::vector<float> least = losses[0];
    std::size_t chosen = 0;
    for (int taken = 0; taken < patterns::count; ++taken) {
        std::vector<long> stored(planes);
        std::ranges::transform(candidates[chosen], stored.begin(),
                               [](float scale) { return std::lround(scale / patterns::stored_unit); });
        fmt::print("{}\n", fmt::join(stored, " "));

        std::ranges::transform(least, losses[chosen], least.begin(), lesser);
        std::vector<double> totals(losses.size());
        std::ranges::transform(losses, totals.begin(), [&](const std::vector<float>& row) {
            return std::transform_reduce(row.begin(), row.end(), least.begin(), 0.0, std::plus(), lesser);
        });
        chosen = std::ranges::min_element(totals) - totals.begin();
    }
}

}  // namespace

int main() {
    for (int planes = 1; planes <= patterns::most_planes; ++planes) {
        print_patterns(planes, {256});
        print_patterns(planes, {128, 128, 64, 32});
    }
}
