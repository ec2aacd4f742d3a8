#include "lib/model/scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantlane::model {
namespace {

Estimate mean_of(const std::vector<double>& values) {
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    double squares = 0;
    for (const double value : values) {
        squares += (value - mean) * (value - mean);
    }
    return {mean, std::sqrt(squares / count / (count - 1))};
}

Estimate exponential_of(Estimate logarithm) {
    return {std::exp(logarithm.value), std::exp(logarithm.value) * logarithm.error};
}

// The error is half of Wilson's interval, which is not zero when there are no hits.
Estimate share_of(std::size_t hits, std::size_t trials) {
    if (trials == 0) {
        return {NAN, NAN};
    }
    const auto count = static_cast<double>(trials);
    const double share = static_cast<double>(hits) / count;
    return {share, std::sqrt(count * share * (1 - share) + 0.25) / (count + 1)};
}

// The share of values below a true quantile is binomial. The error is half of what its deviation spans.
Estimate quantile_of(const std::vector<double>& sorted, double share) {
    const auto at = [&](double fraction) {
        const double place = std::clamp(fraction, 0.0, 1.0) * static_cast<double>(sorted.size() - 1);
        const auto below = static_cast<std::size_t>(place);
        return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
    };
    const double deviation = std::sqrt(share * (1 - share) / static_cast<double>(sorted.size()));
    return {at(share), (at(share + deviation) - at(share - deviation)) / 2};
}

}  // namespace

Estimate perplexity_of(const Predictions& predictions) {
    std::vector<double> losses(predictions.size());
    std::ranges::transform(predictions, losses.begin(), &Prediction::loss);
    return exponential_of(mean_of(losses));
}

Difference difference_of(const Predictions& base, const Predictions& other) {
    Difference difference;
    std::vector<double> extra_losses;
    std::vector<double> divergences;
    for (std::size_t token = 0; token < base.size(); ++token) {
        extra_losses.push_back(other[token].loss - base[token].loss);
        divergences.push_back(other[token].divergence);
        const auto passed = std::ranges::upper_bound(margin_starts, double{base[token].margin}) - margin_starts.begin();
        MarginBand& band = difference.bands.at(passed - 1);
        ++band.tokens;
        band.disagreements += other[token].top == base[token].top ? 0 : 1;
    }
    difference.perplexity_ratio = exponential_of(mean_of(extra_losses));
    difference.divergence = mean_of(divergences);

    std::ranges::sort(divergences);
    std::ranges::transform(tail_percents, difference.tail.begin(),
                           [&](double percent) { return quantile_of(divergences, percent / 100); });
    difference.largest_divergence = divergences.back();

    std::size_t agreements = base.size();
    for (MarginBand& band : difference.bands) {
        band.share = share_of(band.disagreements, band.tokens);
        agreements -= band.disagreements;
    }
    difference.agreement = share_of(agreements, base.size());
    return difference;
}

}  // namespace quantlane::model
